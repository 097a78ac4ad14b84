package document

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// fraction appends a double or a decimal.
func (d dialect) fraction(dst []byte, v Value) []byte {
	if word := unreal(v); word != "" && (d == keyed || v.Type == bson.TypeDouble) {
		return append(append(append(dst, `{"$numberDouble":"`...), word...), `"}`...)
	}
	switch {
	case d == keyed:
		return appendExact(dst, v)
	case v.Type == bson.TypeDecimal128:
		return append(appendDecimal(append(dst, `{"$numberDecimal":"`...), v), `"}`...)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, math.Float64frombits(v.Word()), 'G', -1, 64); !bytes.ContainsAny(dst[start:], ".E") {
		dst = append(dst, ".0"...)
	}
	return dst
}

func decimalOf(v Value) bson.Decimal128 {
	return bson.NewDecimal128(binary.LittleEndian.Uint64(v.Data[8:]), binary.LittleEndian.Uint64(v.Data))
}

// unreal names a value that has no digits.
func unreal(v Value) string {
	number := math.Float64frombits(v.Word())
	if v.Type == bson.TypeDecimal128 {
		if decimal := decimalOf(v); decimal.IsNaN() {
			number = math.NaN()
		} else if sign := decimal.IsInf(); sign != 0 {
			number = math.Inf(sign)
		}
	}
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	}
	return ""
}

// appendDecimal appends a decimal as the server prints it. The driver's way is slow, and is left the unusual ones.
func appendDecimal(dst []byte, v Value) []byte {
	const bias, exponentShift = 6176, 49
	high, low := decimalOf(v).GetBytes()
	scale := bias - int(high<<1>>(exponentShift+1))
	var room [20]byte
	digits := strconv.AppendUint(room[:0], low, 10)
	if high&(1<<exponentShift-1) != 0 || scale < 0 || scale > len(digits)+5 {
		return append(dst, decimalOf(v).String()...)
	}
	if high>>63 != 0 {
		dst = append(dst, '-')
	}
	return appendScaled(dst, digits, scale)
}

// appendScaled appends digits, of which so many are after the point.
func appendScaled(dst, digits []byte, scale int) []byte {
	whole := len(digits) - scale
	switch {
	case scale <= 0:
		return appendZeros(append(dst, digits...), -scale)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	return append(appendZeros(append(dst, "0."...), -whole), digits...)
}

func appendZeros(dst []byte, count int) []byte {
	for range count {
		dst = append(dst, '0')
	}
	return dst
}

// appendExact appends every digit of a number's value and no more, so two
// numbers of any types have the same text only if they are equal.
func appendExact(dst []byte, v Value) []byte {
	if v.Type == bson.TypeInt32 || v.Type == bson.TypeInt64 {
		return strconv.AppendInt(dst, int64(v.Word()), 10)
	}
	if word := unreal(v); word != "" {
		return append(dst, word...)
	}
	start := len(dst)
	if v.Type == bson.TypeDouble {
		number := math.Float64frombits(v.Word())
		if number == math.Trunc(number) && math.Abs(number) < 1<<63 {
			return strconv.AppendInt(dst, int64(number), 10)
		}
		const mostPlaces = 1074
		dst = strconv.AppendFloat(dst, number, 'f', mostPlaces, 64)
	} else {
		digits, exponent, _ := decimalOf(v).BigInt() // It fails only for the unreal.
		negative := digits.Sign() < 0
		text := digits.Abs(digits).Append(nil, 10)
		// The bits have room for more digits than a decimal has, and IEEE 754 makes those values zero.
		const mostDigits = 34
		if digits.Sign() == 0 || len(text) > mostDigits {
			return append(dst, '0')
		} else if negative {
			dst = append(dst, '-')
		}
		dst = appendScaled(dst, text, -exponent)
	}
	if bytes.IndexByte(dst[start:], '.') < 0 {
		return dst
	}
	return bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
}
