package config

import (
	"regexp"
	"strings"
	"time"
)

// glueOptions are those of the targets glue and iceberg.
type glueOptions struct{ *Target }

func (g glueOptions) setDefaults() {
	if g.Database = "freshet"; g.Type == Iceberg {
		g.FoldEvery = 24 * time.Hour
	}
}

func (g glueOptions) fields() []field {
	database := into("database", &g.Database, readGlueDatabase).means("The Glue database, which is created if it is missing. Give each target and each lake its own")
	if g.Type != Iceberg {
		return []field{database}
	}
	return []field{
		database,
		into("fold_every", &g.FoldEvery, readDuration).means("The least time between two [folds](iceberg.md#maintenance) of a table by scheduled maintenance"),
	}
}

func (g glueOptions) check(n node, lake string) error {
	if lake != "" && !strings.HasPrefix(lake, "s3://") {
		return n.fault("Glue can only list files on S3, and the lake is not there", `write "lake: s3://bucket/prefix", or remove the target`)
	}
	return nil
}

func (glueOptions) deployable(node) error { return nil }

func (g glueOptions) place() string { return "Glue database " + g.Database }

func (glueOptions) secret() (string, Secret) { return "", Secret{} }

// readGlueDatabase folds the name to lower case, as Glue does.
func readGlueDatabase(n node) (string, error) {
	name, err := readString(n)
	if err == nil && !regexp.MustCompile(`^[\w-]{1,255}$`).MatchString(name) {
		return "", n.invalid("a Glue database's name", "use up to 255 ASCII letters, digits, _ and -")
	}
	return strings.ToLower(name), err
}
