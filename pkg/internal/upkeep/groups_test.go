package upkeep

import (
	"fmt"
	"testing"

	"github.com/freshet-cdc/freshet/pkg/internal/lake"
)

func TestGroups(t *testing.T) {
	for _, c := range []struct {
		megabytes []int64
		want      string
	}{
		{[]int64{1}, "[]"},
		{[]int64{1, 7, 1}, "[9]"},
		{[]int64{1, 1, 100}, "[2]"},
		{[]int64{20, 10, 100}, "[130]"},
		{[]int64{100, 100, 100, 100, 100}, "[200 200]"},
		{[]int64{200, 200, 300}, "[]"},
	} {
		var files []lake.Entry
		for _, size := range c.megabytes {
			files = append(files, lake.Entry{Bytes: size << 20})
		}
		sums := []int64{}
		for i, group := range groups(files, fullReach()) {
			sums = append(sums, 0)
			for _, f := range group {
				sums[i] += f.Bytes >> 20
			}
		}
		if got := fmt.Sprint(sums); got != c.want {
			t.Errorf("files of %v MB became %s, want %s", c.megabytes, got, c.want)
		}
	}
}
