package pdftext

import (
	"encoding/hex"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// getGlyphTexts returns the common names of the Adobe Glyph List that [decodeGlyphName] cannot derive.
var getGlyphTexts = sync.OnceValue(func() map[string]string {
	fields := strings.Fields(`exclam ! quotedbl " numbersign # dollar $ percent % ampersand & quotesingle ' parenleft ( parenright )
		asterisk * plus + comma , hyphen - period . slash / zero 0 one 1 two 2 three 3 four 4 five 5 six 6 seven 7 eight 8 nine 9
		colon : semicolon ; less < equal = greater > question ? at @ bracketleft [ backslash \ bracketright ] asciicircum ^
		underscore _ braceleft { bar | braceright } asciitilde ~ quoteleft ‘ quoteright ’ quotedblleft “ quotedblright ”
		quotesinglbase ‚ quotedblbase „ guillemotleft « guillemotright » endash – emdash — bullet • ellipsis … dagger † daggerdbl ‡
		ff ff fi fi fl fl ffi ffi ffl ffl germandbls ß ae æ AE Æ oe œ OE Œ oslash ø Oslash Ø lslash ł Lslash Ł dotlessi ı
		section § paragraph ¶ copyright © registered ® trademark ™ degree ° Euro € sterling £ yen ¥ cent ¢ exclamdown ¡ questiondown ¿
		minus − multiply × divide ÷ plusminus ± periodcentered · lessequal ≤ greaterequal ≥ notequal ≠ infinity ∞ asteriskmath ∗
		arrowleft ← arrowright → angbracketleft ⟨ angbracketright ⟩ circumflex ˆ tilde ˜ acute ´ dieresis ¨ mu µ`)
	texts := map[string]string{"space": " ", "grave": "`"}
	for i := 0; i < len(fields); i += 2 {
		texts[fields[i]] = fields[i+1]
	}
	for name, accent := range map[string]string{
		"grave": "\u0300", "acute": "\u0301", "circumflex": "\u0302", "tilde": "\u0303", "dieresis": "\u0308",
		"ring": "\u030A", "caron": "\u030C", "cedilla": "\u0327", "ogonek": "\u0328",
	} {
		for _, letter := range strings.Split("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "") {
			texts[letter], texts[letter+name] = letter, norm.NFC.String(letter+accent)
		}
	}
	return texts
})

// decodeGlyphName returns the text of a name such as "eacute", "f_i", "a.sc" or "uni00E9", or "" if it is unknown.
func decodeGlyphName(name string) string {
	name, _, _ = strings.Cut(name, ".")
	var text strings.Builder
	for component := range strings.SplitSeq(name, "_") {
		decoded := getGlyphTexts()[component]
		if digits, hasPrefix := strings.CutPrefix(component, "uni"); hasPrefix {
			if encoded, err := hex.DecodeString(digits); err == nil {
				decoded = decodeUTF16(string(encoded), 0)
			}
		}
		if decoded == "" {
			return ""
		}
		text.WriteString(decoded)
	}
	return text.String()
}
