package pdftext

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/digitorus/pdf"
)

// A matrix is the affine transformation [a b c d e f] of ISO 32000-1, 8.3.4.
type matrix [6]float64

func newTranslation(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

func (m matrix) multiply(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3],
		m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

// graphicsState is the part of the graphics state that positions text.
type graphicsState struct {
	transform                                                         matrix
	font                                                              *font
	fontSize, characterSpacing, wordSpacing, horizontalScale, leading float64
}

// An interpreter collects the text of one page, in the order of its content stream.
type interpreter struct {
	extractor *extractor
	graphicsState
	savedStates            []graphicsState
	textMatrix, lineMatrix matrix
	// previousEnd is the position after the last glyph, in page coordinates.
	previousEnd                matrix
	text                       strings.Builder
	glyphCount, undecodedCount int
}

var errMalformedContent = errors.New("malformed content stream")

func newInterpreter(e *extractor) *interpreter {
	return &interpreter{extractor: e, graphicsState: graphicsState{transform: newTranslation(0, 0), font: &font{codeBytes: 1}, horizontalScale: 1}}
}

func (p *interpreter) runPage(page, resources pdf.Value) error {
	contents := page.Key("Contents")
	if page.Kind() != pdf.Dict || contents.Err() != nil {
		return errMalformedContent
	}
	var streams []pdf.Value
	if contents.Kind() == pdf.Stream {
		streams = append(streams, contents)
	}
	for i := range contents.Len() {
		streams = append(streams, contents.Index(i))
	}
	var content []byte
	for _, stream := range streams {
		data, err := p.extractor.readStream(stream)
		if err != nil {
			return err
		}
		content = append(append(content, data...), '\n')
	}
	return cmp.Or(p.runContent(content, resources, 0), p.appendAnnotations(page.Key("Annots")))
}

// appendAnnotations adds comments and the values of form fields.
func (p *interpreter) appendAnnotations(annotations pdf.Value) error {
	for i := range annotations.Len() {
		annotation := annotations.Index(i)
		text := cmp.Or(annotation.Key("V").Text(), annotation.Key("Parent").Key("V").Text(), annotation.Key("Contents").Text())
		if text != "" && annotation.Key("Subtype").Name() != "Link" {
			name := cmp.Or(annotation.Key("T").Text(), annotation.Key("Parent").Key("T").Text(), "comment")
			p.text.WriteString(strings.ToValidUTF8("\n[annotation] "+name+": "+strings.ReplaceAll(text, "\r", "\n"), undecodedText))
		}
		if err := p.checkLimits(); err != nil {
			return err
		}
	}
	return nil
}

func (p *interpreter) checkLimits() error {
	if p.text.Len()+p.extractor.text.Len() > maxTextBytes {
		return NewLimitError(maxTextBytes>>20, "MiB of text")
	}
	return p.extractor.ctx.Err()
}

func (p *interpreter) runContent(content []byte, resources pdf.Value, depth int) (err error) {
	lexer := lexer{data: content}
	for operator, operands := lexer.readOperation(); operator != "" && err == nil; operator, operands = lexer.readOperation() {
		switch {
		case operator == "ID":
			lexer.skipInlineImage()
		case operator == "Do" && len(operands) == 1:
			err = p.runForm(resources.Key("XObject").Key(operands[0].text), resources, depth+1)
		case operator == "Tf" && len(operands) == 2:
			p.fontSize = operands[1].number
			p.font, err = p.extractor.loadFont(resources.Key("Font"), operands[0].text)
		default:
			p.applyOperator(operator, operands)
		}
		err = cmp.Or(err, p.checkLimits())
	}
	if err == nil && lexer.isMalformed {
		return errMalformedContent
	}
	return err
}

func (p *interpreter) runForm(form, resources pdf.Value, depth int) error {
	if form.Key("Subtype").Name() != "Form" {
		return form.Err()
	}
	if depth > maxNestingDepth {
		return errMalformedContent
	}
	content, err := p.extractor.readStream(form)
	if err != nil {
		return err
	}
	defer func(saved graphicsState) { p.graphicsState = saved }(p.graphicsState)
	if elements := form.Key("Matrix"); elements.Len() == len(matrix{}) {
		var transform matrix
		for i := range transform {
			transform[i] = elements.Index(i).Float64()
		}
		p.transform = transform.multiply(p.transform)
	}
	if own := form.Key("Resources"); !own.IsNull() {
		resources = own
	}
	return p.runContent(content, resources, depth)
}

func (p *interpreter) applyOperator(operator string, operands []token) {
	const maxSavedStateCount = 1024
	var numbers matrix
	for i := range min(len(operands), len(numbers)) {
		numbers[i] = operands[i].number
	}
	switch operator {
	case "q":
		if len(p.savedStates) < maxSavedStateCount {
			p.savedStates = append(p.savedStates, p.graphicsState)
		}
	case "Q":
		if last := len(p.savedStates) - 1; last >= 0 {
			p.graphicsState, p.savedStates = p.savedStates[last], p.savedStates[:last]
		}
	case "cm":
		p.transform = numbers.multiply(p.transform)
	case "Tc":
		p.characterSpacing = numbers[0]
	case "Tw":
		p.wordSpacing = numbers[0]
	case "Tz":
		p.horizontalScale = numbers[0] / 100
	case "TL":
		p.leading = numbers[0]
	default:
		p.applyTextOperator(operator, operands, numbers)
	}
}

func (p *interpreter) applyTextOperator(operator string, operands []token, numbers matrix) {
	switch operator {
	case "BT":
		p.textMatrix, p.lineMatrix = newTranslation(0, 0), newTranslation(0, 0)
	case "Tm":
		p.textMatrix, p.lineMatrix = numbers, numbers
	case "TD":
		p.leading = -numbers[1]
		p.startLine(numbers[0], numbers[1])
	case "Td":
		p.startLine(numbers[0], numbers[1])
	case "T*":
		p.startLine(0, -p.leading)
	case `"`:
		p.wordSpacing, p.characterSpacing, operands = numbers[0], numbers[1], operands[min(len(operands), 2):]
		fallthrough
	case "'":
		p.startLine(0, -p.leading)
		fallthrough
	case "Tj", "TJ":
		for _, operand := range operands {
			if operand.kind == stringToken {
				p.showString(operand.text)
			} else {
				p.advanceText(-operand.number / 1000 * p.fontSize)
			}
		}
	}
}

func (p *interpreter) startLine(x, y float64) {
	p.lineMatrix = newTranslation(x, y).multiply(p.lineMatrix)
	p.textMatrix = p.lineMatrix
}

func (p *interpreter) advanceText(distance float64) {
	p.textMatrix = newTranslation(distance*p.horizontalScale, 0).multiply(p.textMatrix)
}

func (p *interpreter) showString(codes string) {
	if codes != "" {
		p.appendSeparator()
	}
	for ; len(codes) >= p.font.codeBytes && p.text.Len() <= maxTextBytes; codes = codes[p.font.codeBytes:] {
		code := parseCode(codes[:p.font.codeBytes])
		text, isDecoded := p.font.textByCode[code]
		if p.glyphCount++; !isDecoded {
			text = undecodedText
			p.undecodedCount++
		}
		p.text.WriteString(text)
		distance := p.font.getWidth(code)*p.fontSize + p.characterSpacing
		if code == ' ' && p.font.codeBytes == 1 {
			distance += p.wordSpacing
		}
		p.advanceText(distance)
	}
	p.previousEnd = p.textMatrix.multiply(p.transform)
}

// appendSeparator infers a line break or a space from the distance to the previous glyph.
func (p *interpreter) appendSeparator() {
	const minLineDistance, minWordDistance = 0.6, 0.15 // in multiples of the font size
	start := p.textMatrix.multiply(p.transform)
	x, y := start[4]-p.previousEnd[4], start[5]-p.previousEnd[5]
	unit := (start[0]*start[0] + start[1]*start[1]) * p.fontSize
	along, across := (x*start[0]+y*start[1])/unit, (y*start[0]-x*start[1])/unit
	switch {
	case math.Abs(across) > minLineDistance:
		p.text.WriteByte('\n')
	case (along > minWordDistance || along < -2) && !strings.HasSuffix(p.text.String(), " "):
		p.text.WriteByte(' ')
	}
}
