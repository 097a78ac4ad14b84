package cost

import (
	"regexp"
	"strconv"
	"testing"
)

// FuzzPrices takes any file for a table, and any text for a price. That is the number that a person would read, or is refused.
func FuzzPrices(f *testing.F) {
	f.Add("region: here\ndate: 2026-04-01\nprices: {a: {dollars: 1, per: 1e3}}", "0.25")
	for _, price := range []string{"010", "0x10", "0o17", "1_000", "0.1234567890123456", ".inf", "~"} {
		f.Add("", price)
	}
	plain := regexp.MustCompile(`^[\w.+~-]+$`)
	f.Fuzz(func(t *testing.T, file, price string) {
		p := Prices{items: map[string]Price{}}
		if len(file) > 1000 || len(price) > 100 {
			return
		} else if fault := p.override([]byte(file)); fault != nil && (fault.Cause == "" || fault.Remedy == "") {
			t.Fatalf("incomplete error: %#v", fault)
		}
		p = Prices{items: map[string]Price{}}
		if !plain.MatchString(price) || p.override([]byte("prices: {a: {dollars: "+price+"}}")) != nil {
			return
		}
		if want, err := strconv.ParseFloat(price, 64); err != nil || p.items["a"].Dollars != want {
			t.Fatalf("%s was read as %v", price, p.items["a"].Dollars)
		}
	})
}
