package row

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/freshet-cdc/freshet/pkg/internal/change"
)

// civil is a date and time of day as the server holds them, which may be no real date.
type civil struct {
	year, month, day, hour, minute, second, micro int
}

// addCivil adds a date or a timestamp, or rescues the text of one that does not exist.
func (c *column) addCivil(out *change.Column, t *civil) error {
	if t.year > 9999 || t.month > 12 || t.day > 31 || t.hour > 23 || t.minute > 59 || t.second > 59 || t.micro > 999999 {
		return errCorrupt
	}
	switch {
	case !t.exists():
		out.AddRescued(c.printCivil(*t))
	case c.form == date:
		out.AddWord(uint64(t.days()))
	default:
		seconds := t.days()*change.SecondsPerDay + int64(t.hour*3600+t.minute*60+t.second)
		out.AddWord(uint64(seconds*1e6 + int64(t.micro)))
	}
	return nil
}

func (c *column) printCivil(t civil) string {
	printed := fmt.Appendf(nil, "%04d-%02d-%02d", t.year, t.month, t.day)
	if c.form != date {
		printed = change.AppendFraction(fmt.Appendf(printed, " %02d:%02d:%02d", t.hour, t.minute, t.second), t.micro, c.Scale)
	}
	return string(printed)
}

func (t *civil) exists() bool {
	if t.day <= 28 {
		return t.year > 0 && t.month > 0 && t.day > 0
	}
	last := 30 + (t.month+t.month/8)%2
	if t.month == 2 {
		if last = 28; t.year%4 == 0 && (t.year%100 != 0 || t.year%400 == 0) {
			last = 29
		}
	}
	return t.year > 0 && t.month > 0 && t.day <= last
}

// days counts from 1970. Its years begin in March, which puts leap days last.
// time.Date gives the same at several times the cost.
func (t *civil) days() int64 {
	y, m := uint32(t.year), uint32(t.month)
	if m < 3 {
		y, m = y-1, m+12
	}
	const epoch = 719469
	return int64(365*y+y/4-y/100+y/400+(153*(m-3)+2)/5+uint32(t.day)) - epoch
}

// addClock prints a TIME, whose hours run to 838.
func (c *column) addClock(out *change.Column, negative bool, t civil) error {
	if t.hour > 838 || t.minute > 59 || t.second > 59 || t.micro > 999999 {
		return errCorrupt
	}
	dst := out.Bytes
	if negative {
		dst = append(dst, '-')
	}
	if t.hour < 10 {
		dst = append(dst, '0')
	}
	dst = strconv.AppendInt(dst, int64(t.hour), 10)
	dst = append(dst, ':', byte('0'+t.minute/10), byte('0'+t.minute%10), ':', byte('0'+t.second/10), byte('0'+t.second%10))
	out.Extend(change.AppendFraction(dst, t.micro, c.Scale))
	return nil
}

// micros scales a stored fraction, which has two digits to a byte.
func micros(fraction uint64, size int) int {
	switch size {
	case 1:
		return int(fraction) * 10000
	case 2:
		return int(fraction) * 100
	}
	return int(fraction)
}

func (c *column) addLoggedDate(out *change.Column, data []byte) error {
	packed := int(littleEndian(data))
	return c.addCivil(out, &civil{year: packed >> 9, month: packed >> 5 & 15, day: packed & 31})
}

func (c *column) addLoggedDatetime(out *change.Column, data []byte) error {
	const size, zero = 5, 1 << 39
	packed := int(bigEndian(data[:size])) - zero
	if packed < 0 {
		return errCorrupt
	}
	months := packed >> 22
	return c.addCivil(out, &civil{
		year: months / 13, month: months % 13, day: packed >> 17 & 31,
		hour: packed >> 12 & 31, minute: packed >> 6 & 63, second: packed & 63,
		micro: micros(bigEndian(data[size:]), len(data)-size),
	})
}

func (c *column) addLoggedTimestamp(out *change.Column, data []byte) error {
	const size = 4
	micro := micros(bigEndian(data[size:]), len(data)-size)
	instant := uint64(binary.BigEndian.Uint32(data))*1e6 + uint64(micro)
	switch {
	case micro > 999999:
		return errCorrupt
	case instant == 0:
		return c.addCivil(out, &civil{})
	}
	out.AddWord(instant)
	return nil
}

// addLoggedClock reads the whole cell, fraction included, as one number offset by half its range.
func (c *column) addLoggedClock(out *change.Column, data []byte) error {
	const size = 3
	value := int64(bigEndian(data)) - 1<<(8*len(data)-1)
	negative := value < 0
	if negative {
		value = -value
	}
	fractionBits := 8 * (len(data) - size)
	packed := int(value >> fractionBits)
	return c.addClock(out, negative, civil{
		hour: packed >> 12, minute: packed >> 6 & 63, second: packed & 63,
		micro: micros(uint64(value)&(1<<fractionBits-1), len(data)-size),
	})
}

// A result leaves out trailing parts that are zero.
func (c *column) addSelectedCivil(out *change.Column, data []byte) error {
	var whole [11]byte
	copy(whole[:], data)
	return c.addCivil(out, &civil{
		year: int(binary.LittleEndian.Uint16(whole[:])), month: int(whole[2]), day: int(whole[3]),
		hour: int(whole[4]), minute: int(whole[5]), second: int(whole[6]), micro: int(binary.LittleEndian.Uint32(whole[7:])),
	})
}

func (c *column) addSelectedClock(out *change.Column, data []byte) error {
	var whole [12]byte
	if copy(whole[:], data); whole[0] > 1 {
		return errCorrupt
	}
	return c.addClock(out, whole[0] != 0, civil{
		hour:   24*int(binary.LittleEndian.Uint32(whole[1:])) + int(whole[5]),
		minute: int(whole[6]), second: int(whole[7]), micro: int(binary.LittleEndian.Uint32(whole[8:])),
	})
}
