package snowplow

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
)

// checkOptions refuses a name that no event can have, since a mask that misses would publish what it is meant to hide.
func checkOptions(options config.TableOptions) error {
	kinds := map[string]kind{}
	for _, f := range lineFields() {
		kinds[f.name] = f.kind
	}
	if by := options.PartitionBy; by != "" && kinds[strings.ToLower(by)] != timestamp {
		return &config.Error{Cause: fmt.Sprintf("partition_by names %q, which is no timestamp of an event", by), Remedy: "name one such as collector_tstamp"}
	}
	named := regexp.MustCompile(`^(` + contextsPrefix + `|` + eventPrefix + `)\w+_\d+(\.[^.]+)*$`)
	for _, path := range slices.Sorted(maps.Keys(options.Columns)) {
		switch k, fixed := kinds[strings.ToLower(path)]; {
		case fixed && !k.spread():
		case !named.MatchString(strings.ToLower(path)):
			return &config.Error{
				Cause:  fmt.Sprintf("columns names %q, which is no column of events", path),
				Remedy: "name a field such as user_id, a schema's column such as contexts_com_acme_user_1, or a path in one such as contexts_com_acme_user_1.email",
			}
		case options.Columns[path] == config.Text:
			return &config.Error{Cause: fmt.Sprintf("columns has %q as text, and JSON is text already", path), Remedy: "use hash or drop, or remove it"}
		}
	}
	return nil
}
