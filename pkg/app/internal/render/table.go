package render

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/ex-mcp/ex-mcp-server/pkg/app/internal/terminal"
)

// WriteTable writes rows in aligned columns, each row on one line.
func WriteTable(output io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = terminal.EscapeLine(cell)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
