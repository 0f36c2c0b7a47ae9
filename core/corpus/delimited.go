package corpus

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/batchloom/batchloom/core/fault"
)

// This file parses CSV and TSV. It does not use encoding/csv, which copies every cell
// and cannot take a quote inside a cell without also taking one that is never closed.

// A quoteFault is what may be wrong with a cell that starts with a quote.
type quoteFault uint8

const (
	quoteSound    quoteFault = iota
	quoteStray               // something follows the closing quote
	quoteUnclosed            // there is no closing quote
)

// splitRow appends the cells of the row that starts at data[at], with their quotes.
// A cell with a fault is taken as if it had none.
func (l *layout) splitRow(cells []extent, data []byte, at int) (_ []extent, worst quoteFault) {
	lineEnd := lineAt(data, at).end
	for {
		end := -1
		if open := skipSpaces(data, at); l.quoted && open < lineEnd && data[open] == '"' {
			var problem quoteFault
			end, problem = l.closeQuote(data, open)
			if worst = max(worst, problem); end > lineEnd {
				lineEnd = max(end, lineAt(data, end-1).end)
			}
		}
		if end < 0 {
			if end = at + bytes.IndexByte(data[at:lineEnd], l.separator); end < at {
				end = lineEnd
			}
		}
		if cells = addCell(cells, extent{at, end}); end == lineEnd {
			return cells, worst
		}
		at = end + 1
	}
}

// closeQuote returns the end of the cell whose quote opens at data[at], or -1.
func (l *layout) closeQuote(data []byte, at int) (end int, problem quoteFault) {
	for {
		n := bytes.IndexByte(data[at+1:], '"')
		if n < 0 {
			return -1, quoteUnclosed
		}
		if at += n + 2; at == len(data) || data[at] != '"' {
			break
		}
	}
	end = skipSpaces(data, at)
	if rest := bytes.TrimLeft(data[end:], "\r"); len(rest) == 0 || rest[0] == '\n' || data[end] == l.separator {
		return end, quoteSound
	}
	return -1, quoteStray
}

func skipSpaces(data []byte, at int) int {
	for at < len(data) && data[at] == ' ' {
		at++
	}
	return at
}

// cellText returns what a cell holds.
func (l *layout) cellText(cell []byte) []byte {
	if len(cell) == 0 || cell[0] != '"' && cell[0] != ' ' && !l.padded {
		return cell
	}
	trimmed := bytes.Trim(cell, " ")
	if l.quoted && kind(trimmed) == '"' {
		if end, _ := l.closeQuote(trimmed, 0); end == len(trimmed) {
			if text := trimmed[1 : end-1]; bytes.IndexByte(text, '"') < 0 {
				return text
			}
			return bytes.ReplaceAll(trimmed[1:end-1], []byte(`""`), []byte(`"`))
		}
	}
	if l.padded {
		return trimmed
	}
	return cell
}

// frameRow finds the row of a table that starts at data[at].
func (l *layout) frameRow(data []byte, at int) framing {
	f := framing{extent: lineAt(data, at)}
	line := f.of(data)
	if l.quoted && bytes.IndexByte(line, '"') >= 0 {
		var room [16]extent
		cells, problem := l.splitRow(room[:0], data, f.start)
		f.end, f.open = cells[len(cells)-1].end, problem == quoteUnclosed
		f.flawed = problem != quoteSound && l.separator != '\t'
	}
	f.next, f.blank = afterLine(data, f.end), l.isEmptyRow(f.of(data)) || string(line) == l.header
	return f
}

func (l *layout) isEmptyRow(row []byte) bool {
	if len(row) > 0 && row[0] > '"' && row[0] != l.separator {
		return false
	}
	cells, _ := l.splitRow(nil, row, 0)
	return !slices.ContainsFunc(cells, func(e extent) bool { return !isBlank(l.cellText(e.of(row))) })
}

// parseRow appends a row's cells, or says what is wrong with it.
func (l *layout) parseRow(cells []extent, row []byte) (_ []extent, problem string) {
	cells, quotes := l.splitRow(cells, row, 0)
	n := len(l.columns)
	for len(cells) > n && isBlank(l.cellText(cells[len(cells)-1].of(row))) {
		cells = cells[:len(cells)-1]
	}
	switch {
	case quotes != quoteSound && l.separator != '\t':
		return cells, fmt.Sprintf(`a cell in %s opens a quote that does not close at its end; close it, and write "" for a quote inside`, fault.Quote(row))
	case len(cells) != n:
		return cells, fmt.Sprintf("expected %d cells but found %s in %s; give every row all its cells, and put quotes around those that hold %q or a line break",
			n, countCells(cells), fault.Quote(row), l.separator)
	}
	return cells, ""
}
