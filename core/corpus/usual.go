package corpus

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/batchloom/batchloom/core/internal/scan"
)

// The usual words of CoNLL-U are short, valid, in the standard columns, and have ids and heads below 100.

// usualIDs has the first cell of each word, with its tab, and a mask of those bytes.
var usualIDs = func() (ids [100]struct{ text, mask uint32 }) {
	for id := range ids {
		cell := strconv.Itoa(id) + "\t"
		ids[id].text, ids[id].mask = binary.LittleEndian.Uint32([]byte(cell+"\x00\x00")), 1<<(8*len(cell))-1
	}
	return ids
}()

// A head is the low byte of tens[a] + ones[b], where a and b are the two bytes before its
// end. The sum is badHead or more unless they are two digits, or a tab and a digit or "_".
var tens, ones = func() (tens, ones [256]uint16) {
	for b := range 256 {
		if tens[b], ones[b] = badHead, badHead; '0' <= b && b <= '9' {
			tens[b], ones[b] = badHead/2+10*uint16(b-'0'), uint16(b-'0')
		}
	}
	tens['\t'], ones['_'] = 0, badHead/2
	return tens, ones
}()

const badHead = 0x200

// addUsualWords is the fast path of addLine. It returns how many lines it took.
func (c *tableParser) addUsualWords(lines []scan.Line) int {
	first, ids := len(c.rows), usualIDs[min(c.words+1, len(usualIDs)):]
	lines = lines[:min(len(lines), len(ids))]
	c.rows = slices.Grow(c.rows, len(lines))
	n, highest := takeUsualWords(c.data, lines, ids, c.rows[first:cap(c.rows)], uint32(len(c.columns)-1))
	if n == 0 {
		return 0
	}
	if head := highest >> 8; head > c.highestHead {
		c.highestHead, c.headLine = head, c.line+uint32(^uint8(highest))
	}
	for row := (first + milestoneRows - 1) &^ (milestoneRows - 1); row < first+n; row += milestoneRows {
		c.setMilestone(row, c.line+uint32(row-first))
	}
	c.rows, c.words, c.line, c.emptyNodes = c.rows[:first+n], c.words+n, c.line+uint32(n), 0
	return n
}

// takeUsualWords returns the highest head above the complement of its line's number.
// It is a function of its own so that all it needs fits in registers.
func takeUsualWords(data []byte, lines []scan.Line, ids []struct{ text, mask uint32 }, rows []row, tabs uint32) (n, highest int) {
	ids, rows = ids[:len(lines)], rows[:len(lines)]
	for n = range lines {
		line := &lines[n]
		start, size := int(line.Start), line.End-line.Start
		if (line.Tabs^tabs)|line.Hollow != 0 || size >= scan.Far || start > len(data)-256 {
			return n, highest
		}
		text, end := (*[256]byte)(data[start:start+256]), line.Ends[6]
		head := int(tens[text[end-2]]) + int(ones[text[end-1]])
		if binary.LittleEndian.Uint32(text[:])&ids[n].mask != ids[n].text || head >= badHead || end-line.Ends[5] > 3 ||
			text[uint8(size-1)] == '\r' && text[uint8(size-2)] <= '\r' {
			return n, highest
		}
		rows[n].Start = line.Start
		binary.LittleEndian.PutUint64(rows[n].Ends[:], binary.LittleEndian.Uint64(line.Ends[:]))
		highest = max(highest, head&0xFF<<8|int(^uint8(n)))
	}
	return len(lines), highest
}
