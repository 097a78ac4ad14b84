package row

import "github.com/freshet-cdc/freshet/pkg/internal/change"

// The log holds a decimal as big-endian groups of nine digits, counted
// outwards from the point, with a shorter group at either end. The first bit
// is set for a positive number, and a negative one has every bit inverted.
const groupDigits = 9

// group is some digits, in so many bytes. Its value is below the limit.
type group struct {
	size  int
	limit uint64
}

func groupOf(digits int) group {
	return group{
		size:  [...]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}[digits],
		limit: [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}[digits],
	}
}

func decimalGroups(precision, scale int) (groups []group) {
	for left := precision - scale; left > 0; {
		digits := (left-1)%groupDigits + 1
		groups, left = append(groups, groupOf(digits)), left-digits
	}
	for left := scale; left > 0; left -= groupDigits {
		groups = append(groups, groupOf(min(left, groupDigits)))
	}
	return groups
}

func decimalSize(precision, scale int) int {
	size := 0
	for _, g := range decimalGroups(precision, scale) {
		size += g.size
	}
	return size
}

// read takes a group's value from the front of data, with the bits of flip inverted in its first byte and those of invert in all.
func (g group) read(data []byte, invert, flip byte) (value uint64, rest []byte) {
	for _, b := range data[:g.size] {
		value, flip = value<<8|uint64(b^invert^flip), 0
	}
	return value, data[g.size:]
}

func (c *column) addLoggedDecimal(out *change.Column, data []byte) error {
	var invert byte
	if data[0] < 0x80 {
		invert = 0xff
	}
	if c.Length > change.WordDigits {
		return c.addLongDecimal(out, data, invert)
	}
	var word, value uint64
	sign := byte(0x80)
	for _, g := range c.groups {
		if value, data = g.read(data, invert, sign); value >= g.limit {
			return errCorrupt
		}
		word, sign = word*g.limit+value, 0
	}
	if invert != 0 {
		word = -word
	}
	out.AddWord(word)
	return nil
}

func (c *column) addLongDecimal(out *change.Column, data []byte, invert byte) error {
	const maxDigits = 65
	var buffer [maxDigits]byte
	var value uint64
	digits, sign := buffer[:0], byte(0x80)
	for _, g := range c.groups {
		if value, data = g.read(data, invert, sign); value >= g.limit {
			return errCorrupt
		}
		sign = 0
		for unit := g.limit / 10; unit > 0; unit /= 10 {
			digits = append(digits, byte('0'+value/unit%10))
		}
	}
	var printed [maxDigits + 3]byte
	return addDecimalText(out, c.appendDecimal(printed[:0], invert != 0, digits))
}

// appendDecimal prints as the server does.
func (c *column) appendDecimal(dst []byte, negative bool, digits []byte) []byte {
	whole, fraction := digits[:c.Length-c.Scale], digits[c.Length-c.Scale:]
	if negative {
		dst = append(dst, '-')
	}
	for !c.Zerofill && len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	if dst = append(dst, whole...); len(whole) == 0 {
		dst = append(dst, '0')
	}
	if len(fraction) > 0 {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst
}

// addSelectedDecimal checks the text of a decimal too wide to be parsed.
func addSelectedDecimal(out *change.Column, printed []byte) error {
	if out.Type.Precision > 0 {
		return out.AddDecimal(printed)
	}
	digits, points := 0, 0
	for i, char := range printed {
		switch {
		case char >= '0' && char <= '9':
			digits++
		case char == '.':
			points++
		case char != '-' || i > 0:
			return errCorrupt
		}
	}
	if digits == 0 || points > 1 {
		return errCorrupt
	}
	out.AddBytes(printed)
	return nil
}

func addDecimalText(out *change.Column, printed []byte) error {
	if out.Type.Precision == 0 {
		out.AddBytes(printed)
		return nil
	}
	return out.AddDecimal(printed)
}
