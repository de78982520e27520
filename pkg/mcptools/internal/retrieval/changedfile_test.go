package retrieval

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/ex-mcp/ex-mcp-server/internal/gitdiff"
)

func TestRenumberedLinesHaveTheirNumberInTheLaterVersion(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 1))
	for iteration := range 500 {
		var lines, later, expected []gitdiff.Line
		number := 1
		for oldNumber := 1; oldNumber <= 20; oldNumber++ {
			for ; random.IntN(4) == 0; number++ {
				later = append(later, gitdiff.Line{Op: '+', Number: number})
			}
			text := strconv.Itoa(oldNumber)
			lines = append(lines, gitdiff.Line{Op: '+', Number: oldNumber, Text: text})
			if random.IntN(4) == 0 {
				later = append(later, gitdiff.Line{Op: '-', Number: number})
				continue
			}
			if random.IntN(2) == 0 {
				later = append(later, gitdiff.Line{Op: ' ', Number: number})
			}
			expected = append(expected, gitdiff.Line{Op: '+', Number: number, Text: text})
			number++
		}
		if actual := renumberLines(lines, later); !slices.Equal(actual, expected) {
			t.Fatalf("iteration %d: expected %v, actual %v, after %v", iteration, expected, actual, later)
		}
	}
}
