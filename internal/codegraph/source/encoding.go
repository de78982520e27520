package source

import (
	"encoding/binary"
	"strings"
)

func listStringFields(symbol *Symbol) [8]*string {
	return [...]*string{&symbol.Kind, &symbol.Name, &symbol.Qualifier, &symbol.Member, &symbol.Type, &symbol.Value, &symbol.Arguments, &symbol.Modifiers}
}

// encodeSymbols serialises symbols and parseErr as a table of distinct strings,
// followed by varints. Lines and offsets are stored as differences.
func encodeSymbols(symbols []Symbol, parseErr error) []byte {
	indexes := map[string]int{}
	var lengths, records []byte
	var table strings.Builder
	appendString := func(text string) {
		index, found := indexes[text]
		if !found {
			index = len(indexes)
			indexes[text] = index
			lengths = binary.AppendVarint(lengths, int64(len(text)))
			table.WriteString(text)
		}
		records = binary.AppendVarint(records, int64(index))
	}
	message := ""
	if parseErr != nil {
		message = parseErr.Error()
	}
	appendString(message)
	var previous Symbol
	for _, symbol := range symbols {
		for _, field := range listStringFields(&symbol) {
			appendString(*field)
		}
		private := 0
		if symbol.Private {
			private = 1
		}
		for _, number := range [...]int{private, symbol.Line - previous.Line, symbol.EndLine, symbol.Start - previous.Start, symbol.End - symbol.Start} {
			records = binary.AppendVarint(records, int64(number))
		}
		previous = symbol
	}
	var data []byte
	for _, count := range [...]int{len(symbols), len(indexes), table.Len()} {
		data = binary.AppendVarint(data, int64(count))
	}
	return append(append(append(data, table.String()...), lengths...), records...)
}

// decoder reads varints. After an error, it returns zeros and isCorrupt is set.
type decoder struct {
	data      []byte
	isCorrupt bool
}

func (d *decoder) readInt() int {
	if len(d.data) > 0 && d.data[0] < 0x80 { // the common case of one byte
		encoded := int(d.data[0])
		d.data = d.data[1:]
		return encoded>>1 ^ -(encoded & 1)
	}
	number, size := binary.Varint(d.data)
	if size <= 0 {
		d.isCorrupt = true
		return 0
	}
	d.data = d.data[size:]
	return int(number)
}

// readCount reads a number between 0 and limit.
func (d *decoder) readCount(limit int) int {
	count := d.readInt()
	if count < 0 || count > limit {
		d.isCorrupt = true
		return 0
	}
	return count
}

// decodeSymbols reverses encodeSymbols, reusing buffer if it is large enough.
func decodeSymbols(data []byte, buffer []Symbol) (symbols []Symbol, errorMessage string, isValid bool) {
	reader := decoder{data: data}
	symbolCount, stringCount, tableBytes := reader.readCount(len(data)), reader.readCount(len(data)), reader.readCount(len(data))
	if stringCount == 0 || tableBytes > len(reader.data) {
		return nil, "", false
	}
	remaining := string(reader.data[:tableBytes])
	reader.data = reader.data[tableBytes:]
	table := make([]string, stringCount)
	for index := range table {
		length := reader.readCount(len(remaining))
		table[index], remaining = remaining[:length], remaining[length:]
	}
	errorMessage = table[reader.readCount(stringCount-1)]
	if cap(buffer) < symbolCount {
		buffer = make([]Symbol, symbolCount)
	}
	symbols = buffer[:symbolCount]
	line, start := 0, 0
	for index := range symbols {
		symbol := &symbols[index]
		for _, field := range listStringFields(symbol) {
			*field = table[reader.readCount(stringCount-1)]
		}
		symbol.Private = reader.readInt() != 0
		line += reader.readInt()
		symbol.Line, symbol.EndLine = line, reader.readInt()
		start += reader.readInt()
		symbol.Start, symbol.End = start, start+reader.readInt()
	}
	return symbols, errorMessage, !reader.isCorrupt
}
