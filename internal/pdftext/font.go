package pdftext

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/digitorus/pdf"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

const (
	undecodedText = "\uFFFD"
	maxCode       = 0xFFFF
	// mapEntryBytes is what one entry of a font's maps counts towards maxDecodedBytes.
	mapEntryBytes = 16
)

// A font maps character codes to text and to widths, which are in multiples of the font size.
type font struct {
	codeBytes    int
	textByCode   map[int]string
	widthByCode  map[int]float64
	defaultWidth float64
	entryCount   int // includes overwritten entries
}

// A fontKey is the indirect object that is or contains a font, and the font's resource name.
type fontKey struct {
	object pdf.Ptr
	name   string
}

func (e *extractor) loadFont(fonts pdf.Value, name string) (*font, error) {
	dictionary := fonts.Key(name)
	key := fontKey{dictionary.GetPtr(), name}
	if cached := e.fonts[key]; cached != nil {
		return cached, nil
	}
	f := &font{codeBytes: 1, textByCode: map[int]string{}, widthByCode: map[int]float64{}}
	switch {
	case dictionary.IsNull():
		return f, nil
	case dictionary.Key("Subtype").Name() == "Type0":
		f.codeBytes = 2
		f.readCompositeWidths(dictionary.Key("DescendantFonts").Index(0))
	default:
		f.readSimpleWidths(dictionary)
		f.readBaseEncoding(dictionary)
		if err := e.readEncodingOverrides(f, dictionary); err != nil {
			return f, err
		}
	}
	unicodeMap, err := e.readStream(dictionary.Key("ToUnicode"))
	if errors.Is(err, ErrTooLarge) {
		return f, err
	}
	f.readUnicodeMap(unicodeMap)
	if e.decodedBytes += f.entryCount * mapEntryBytes; e.decodedBytes > maxDecodedBytes || f.hasTooManyEntries() {
		return f, NewLimitError(maxDecodedBytes>>20, "MiB of decompressed content")
	}
	e.fonts[key] = f
	return f, nil
}

func (f *font) hasTooManyEntries() bool { return f.entryCount > maxDecodedBytes/mapEntryBytes }

func (f *font) getWidth(code int) float64 {
	if width, exists := f.widthByCode[code]; exists {
		return width
	}
	return f.defaultWidth
}

// setText maps code to text, with ligatures expanded. Text with a control or private-use character removes the mapping.
func (f *font) setText(code int, text string) {
	f.entryCount += 1 + len(text)/mapEntryBytes
	isInvalid := func(r rune) bool {
		return r == unicode.ReplacementChar || unicode.Is(unicode.Co, r) || unicode.IsControl(r) && !unicode.IsSpace(r)
	}
	switch {
	case text == "" || strings.ContainsFunc(text, isInvalid):
		delete(f.textByCode, code)
	case strings.TrimSpace(text) == "":
		f.textByCode[code] = " "
	case "\uFB00" <= text && text <= "\uFB06":
		f.textByCode[code] = norm.NFKC.String(text)
	default:
		f.textByCode[code] = text
	}
}

func (f *font) readSimpleWidths(dictionary pdf.Value) {
	widths, firstCode, scale := dictionary.Key("Widths"), int(dictionary.Key("FirstChar").Int64()), 0.001
	if fontMatrix := dictionary.Key("FontMatrix"); fontMatrix.Len() > 0 {
		scale = fontMatrix.Index(0).Float64()
	}
	if widths.Len() == 0 {
		f.defaultWidth = 0.6 // an estimate for the 14 standard fonts, which need not list their widths
	}
	for i := range min(widths.Len(), 256) {
		f.widthByCode[firstCode+i] = widths.Index(i).Float64() * scale
	}
}

// readCompositeWidths reads the W array, whose entries are "first [widths]" or "first last width".
func (f *font) readCompositeWidths(descendant pdf.Value) {
	if f.defaultWidth = 1; !descendant.Key("DW").IsNull() {
		f.defaultWidth = descendant.Key("DW").Float64() / 1000
	}
	entries := descendant.Key("W")
	for i := 0; i+1 < entries.Len() && !f.hasTooManyEntries(); i += 2 {
		firstCode, second := int(uint16(entries.Index(i).Int64())), entries.Index(i+1)
		lastCode, getWidth := firstCode+second.Len()-1, second.Index
		if second.Kind() != pdf.Array {
			i++
			width := entries.Index(i + 1)
			lastCode, getWidth = int(second.Int64()), func(int) pdf.Value { return width }
		}
		for code := firstCode; code <= min(lastCode, maxCode); code++ {
			f.widthByCode[code] = getWidth(code-firstCode).Float64() / 1000
			f.entryCount++
		}
	}
}

func (f *font) readBaseEncoding(dictionary pdf.Value) {
	const symbolicFlag = 4
	encoding, baseFont := dictionary.Key("Encoding"), dictionary.Key("BaseFont").Name()
	table, lastCode := charmap.Windows1252, 255
	switch name := encoding.Name() + encoding.Key("BaseEncoding").Name(); {
	case name == "WinAnsiEncoding":
	case name == "MacRomanEncoding":
		table = charmap.Macintosh
	case dictionary.Key("FontDescriptor").Key("Flags").Int64()&symbolicFlag != 0,
		dictionary.Key("Subtype").Name() == "Type3", baseFont == "Symbol", baseFont == "ZapfDingbats":
		return
	default:
		lastCode = '~' // StandardEncoding matches ASCII, except for the shape of its quotes
	}
	for code := range lastCode + 1 {
		f.setText(code, string(table.DecodeByte(byte(code))))
	}
}

// readEncodingOverrides applies the encoding of an embedded Type 1 font program, and then the Differences array.
func (e *extractor) readEncodingOverrides(f *font, dictionary pdf.Value) error {
	encoding := dictionary.Key("Encoding")
	if fontFile := dictionary.Key("FontDescriptor").Key("FontFile"); encoding.Name()+encoding.Key("BaseEncoding").Name() == "" {
		program, err := e.readStream(fontFile)
		if errors.Is(err, ErrTooLarge) {
			return err
		}
		lexer := lexer{data: program}
		for operator, operands := lexer.readOperation(); operator != "" && operator != "eexec"; operator, operands = lexer.readOperation() {
			if operator == "put" && len(operands) == 2 && operands[0].kind == numberToken {
				f.setText(int(byte(operands[0].number)), decodeGlyphName(operands[1].text))
			}
		}
	}
	differences, code := encoding.Key("Differences"), 0
	for i := range differences.Len() {
		if entry := differences.Index(i); entry.Kind() == pdf.Name {
			f.setText(code, decodeGlyphName(entry.Name()))
			code++
		} else {
			code = int(entry.Int64())
		}
	}
	return nil
}

// readUnicodeMap reads a ToUnicode CMap (ISO 32000-1, 9.10.3).
func (f *font) readUnicodeMap(data []byte) {
	lexer := lexer{data: data}
	for operator, operands := lexer.readOperation(); operator != ""; operator, operands = lexer.readOperation() {
		for ; operator == "endbfchar" && len(operands) >= 2; operands = operands[2:] {
			f.setText(parseCode(operands[0].text), decodeUTF16(operands[1].text, 0))
		}
		for operator == "endbfrange" && len(operands) >= 3 {
			operands = f.readUnicodeRange(operands)
		}
	}
}

// readUnicodeRange reads "first last text" or "first last [texts]", and returns the remaining operands.
func (f *font) readUnicodeRange(operands []token) []token {
	firstCode, lastCode, destination := parseCode(operands[0].text), parseCode(operands[1].text), operands[2]
	if operands = operands[3:]; destination.kind == stringToken {
		for code := firstCode; code <= lastCode && !f.hasTooManyEntries(); code++ {
			f.setText(code, decodeUTF16(destination.text, code-firstCode))
		}
		return operands
	}
	for code := firstCode; len(operands) > 0 && operands[0].kind == stringToken; code, operands = code+1, operands[1:] {
		f.setText(code, decodeUTF16(operands[0].text, 0))
	}
	return operands[min(len(operands), 1):]
}

// parseCode returns the last two bytes of encoded as a big-endian number.
func parseCode(encoded string) (code int) {
	for i := range len(encoded) {
		code = (code<<8 | int(encoded[i])) & maxCode
	}
	return code
}

// decodeUTF16 decodes big-endian text, after it adds offset to the last code unit.
func decodeUTF16(encoded string, offset int) string {
	var units []uint16
	for ; encoded != ""; encoded = encoded[min(len(encoded), 2):] {
		units = append(units, uint16(parseCode(encoded[:min(len(encoded), 2)])))
	}
	if len(units) > 0 {
		units[len(units)-1] += uint16(offset)
	}
	return string(utf16.Decode(units))
}
