package pdftext

import (
	"fmt"
	"strconv"
	"strings"
)

// An omissionKind is a reason why the text of a page is missing or incomplete.
type omissionKind int

const (
	emptyPage omissionKind = iota
	undecodablePage
	partlyDecodedPage
	damagedPage
	omissionKindCount
)

var omissionDescriptions = [omissionKindCount]string{
	emptyPage:         "no text (blank or scanned)",
	undecodablePage:   "text that does not decode (its font has no Unicode mapping)",
	partlyDecodedPage: "some characters that do not decode (sent as U+FFFD)",
	damagedPage:       "damaged or unsupported content",
}

// omissions has the ascending page numbers of each kind.
type omissions [omissionKindCount][]int

// addPage records a page, and returns the placeholder for its text.
func (o *omissions) addPage(kind omissionKind, pageNumber int) string {
	o[kind] = append(o[kind], pageNumber)
	return "[omitted: " + omissionDescriptions[kind] + "]"
}

func (o *omissions) formatReason() string {
	var clauses []string
	for kind, pageNumbers := range o {
		if len(pageNumbers) > 0 {
			clauses = append(clauses, omissionDescriptions[kind]+" on "+formatPageNumbers(pageNumbers))
		}
	}
	if clauses == nil {
		return ""
	}
	return strings.Join(clauses, "; ") + "; run OCR on those pages, or send them as images"
}

func formatPageNumbers(numbers []int) string {
	const maxListedCount = 20
	if len(numbers) == 1 {
		return fmt.Sprintf("page %d", numbers[0])
	}
	var texts []string
	for _, number := range numbers[:min(len(numbers), maxListedCount)] {
		texts = append(texts, strconv.Itoa(number))
	}
	if len(numbers) > maxListedCount {
		return fmt.Sprintf("pages %s and %d more", strings.Join(texts, ", "), len(numbers)-maxListedCount)
	}
	return "pages " + strings.Join(texts, ", ")
}
