package pdftext_test

import (
	"bytes"
	"compress/zlib"
	"context"
	"encoding/ascii85"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ex-mcp/ex-mcp-server/internal/pdftext"
	"github.com/ex-mcp/ex-mcp-server/internal/pdftext/pdftest"
	"github.com/ex-mcp/ex-mcp-server/test/assert"
)

const catalog = "<</Type/Catalog/Pages 2 0 R>>"

// buildPage returns a PDF of one page. Object 6 is extra, and also the XObject X.
func buildPage(font, contentStream, extra string) string {
	return pdftest.BuildFile("", catalog, "<</Type/Pages/Count 1/Kids[3 0 R]>>",
		"<</Type/Page/Contents[5 0 R]/Resources<</Font<</F 4 0 R>>/XObject<</X 6 0 R>>>>>>", font, contentStream, extra)
}

func formatText(operations string) string {
	return pdftest.FormatStream("", "BT /F 10 Tf "+operations+" ET")
}

func compressText(text string, repeatCount int) string {
	var compressed bytes.Buffer
	writer, _ := zlib.NewWriterLevel(&compressed, zlib.BestSpeed)
	for range repeatCount {
		_, _ = writer.Write([]byte(text))
	}
	writer.Close()
	return compressed.String()
}

func TestExtractText(t *testing.T) {
	compressed := []byte(compressText("BT /F 10 Tf (filtered) Tj ET", 1))
	encoded := make([]byte, ascii85.MaxEncodedLen(len(compressed)))
	encoded = encoded[:ascii85.Encode(encoded, compressed)]
	for expected, file := range map[string]string{
		"café (a)\nnext": buildPage(pdftest.Helvetica, formatText(`(caf\351 \(a\)) Tj 12 TL (next) '`), "null"),
		"kerned word":    buildPage(pdftest.Helvetica, formatText(`[(ker) -20 (ned) -300 (word)] TJ`), "null"),
		"fié€":           buildPage("<</Subtype/Type1/Encoding<</Differences[1/fi/eacute/uni20AC]>>>>", formatText("<010203> Tj"), "null"),
		"inside a form":  buildPage(pdftest.Helvetica, pdftest.FormatStream("", "/X Do"), pdftest.FormatStream("/Subtype/Form", "BT /F 10 Tf (inside a form) Tj ET")),
		"after an image": buildPage(pdftest.Helvetica, pdftest.FormatStream("", "BI /W 1 ID (\xffEI \x00< EI BT /F 10 Tf (after an image) Tj ET"), "null"),
		"filtered":       buildPage(pdftest.Helvetica, pdftest.FormatStream("/Filter[/ASCII85Decode/FlateDecode]", string(encoded)+"~>"), "null"),
		"四абx😀": buildPage("<</Subtype/Type0/Encoding/Identity-H/ToUnicode 6 0 R>>", formatText("<0001 00FF 0100 0005 0006> Tj"), pdftest.FormatStream("",
			"1 beginbfchar <0001> <56DB> endbfchar 2 beginbfrange <0005> <0006> [<0078> <D83DDE00>] <00FF> <0100> <0430> endbfrange")),
	} {
		document, err := pdftext.ExtractText(t.Context(), []byte(file))
		if err != nil || document != (pdftext.Document{Text: "[page 1]\n" + expected + "\n"}) {
			t.Errorf("expected %q, actual %q with error %v", expected, document, err)
		}
	}
}

func TestOmissionsArePerPage(t *testing.T) {
	document, err := pdftext.ExtractText(t.Context(), []byte(pdftest.BuildDocument("First", "", `\001\002`, `Mostly text\001`, "", "(")))
	if err != nil {
		t.Fatal(err)
	}
	assert.Contains(t, document.Omissions, "scanned) on pages 2, 5", "mapping) on page 3", "U+FFFD) on page 4", "unsupported content on page 6")
	assert.Contains(t, document.Text, "[page 2]\n[omitted: no text", "[page 3]\n[omitted: text", "Mostly text\uFFFD")
}

func TestUnreadableFilesHaveAReason(t *testing.T) {
	valid, hash := pdftest.BuildDocument("Text"), "<"+strings.Repeat("ab", 32)+">"
	for _, testCase := range []struct{ file, expected string }{
		{valid[:len(valid)/2], "damaged"},
		{pdftest.BuildFile("", catalog, "<</Type/Pages/Count 1/Kids[2 0 R 2 0 R]>>"), "damaged"},
		{buildPage(pdftest.Helvetica, pdftest.FormatStream("", "/X Do"), pdftest.FormatStream("/Subtype/Form", "/X Do /X Do")), "damaged"},
		{pdftest.BuildFile("/ID[(a)(a)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O"+hash+"/U"+hash+">>", catalog), "needs a password"},
		{pdftest.BuildDocument(""), "no text"},
		{buildPage("<</Subtype/Type0/Encoding/Identity-H>>", formatText("<00410042> Tj"), "null"), "does not decode"},
		{pdftest.BuildDocument(make([]string, 5001)...), "limit of 5000 pages"},
		{buildPage(pdftest.Helvetica, pdftest.FormatStream("/Filter/FlateDecode", compressText(strings.Repeat(" ", 1<<20), 129)), "null"), "limit of 128 MiB"},
		{buildPage(pdftest.Helvetica, formatText("(a) Tj"), pdftest.FormatStream("/Type/ObjStm/Filter/FlateDecode", compressText(strings.Repeat("0 ", 1<<20), 3))), "limit of 4 MiB"},
	} {
		if _, err := pdftext.ExtractText(t.Context(), []byte(testCase.file)); err == nil || !strings.Contains(err.Error(), testCase.expected) {
			t.Errorf("expected an error with %q, actual %v", testCase.expected, err)
		}
	}
}

func TestCancellationStopsExtraction(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := pdftext.ExtractText(ctx, []byte(pdftest.BuildDocument("Text"))); !errors.Is(err, context.Canceled) {
		t.Errorf("expected context.Canceled, actual %v", err)
	}
}

func TestCorruptedFilesGiveValidTextOrAnError(t *testing.T) {
	random, original := rand.New(rand.NewPCG(1, 2)), pdftest.BuildDocument("First\nSecond", "Third")
	for range 3000 {
		data := []byte(original)
		for range 1 + random.IntN(3) {
			data[random.IntN(len(data))] = original[random.IntN(len(original))]
		}
		document, err := pdftext.ExtractText(t.Context(), data)
		if (err == nil) == (document.Text == "") || !utf8.ValidString(document.Text) || errors.Is(err, pdftext.ErrTooLarge) {
			t.Fatalf("%q gave %q with error %v", data, document.Text, err)
		}
	}
}
