// Package pdftest generates PDFs for tests.
package pdftest

import (
	"fmt"
	"strings"
)

// Helvetica is the dictionary of a standard font.
const Helvetica = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"

// FormatStream returns a stream object whose dictionary also has entries.
func FormatStream(entries, data string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", entries, len(data), data)
}

// BuildFile returns a PDF of objects, which are numbered from 1. The first is the catalog.
func BuildFile(trailerEntries string, objects ...string) string {
	var body, table strings.Builder
	body.WriteString("%PDF-1.7\n")
	for i, object := range objects {
		fmt.Fprintf(&table, "%010d 00000 n \n", body.Len())
		fmt.Fprintf(&body, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<</Size %[2]d/Root 1 0 R%[4]s>>\nstartxref\n%d\n%%%%EOF\n",
		body.String(), len(objects)+1, table.String(), trailerEntries, body.Len())
}

// BuildDocument returns a PDF with one page for each of pageTexts, which are ASCII without parentheses.
func BuildDocument(pageTexts ...string) string {
	objects, references := []string{"<</Type/Catalog/Pages 2 0 R>>", ""}, ""
	for _, text := range pageTexts {
		references += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/Contents %d 0 R>>", len(objects)+2),
			FormatStream("", "BT /F1 12 Tf 14 TL 72 720 Td ("+strings.ReplaceAll(text, "\n", ") Tj T* (")+") Tj ET"))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]/Resources<</Font<</F1 %s>>>>>>", len(pageTexts), references, Helvetica)
	return BuildFile("", objects...)
}
