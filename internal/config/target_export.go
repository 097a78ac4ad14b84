package config

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ExportOptions are those of an envelope or ndjson target.
type ExportOptions struct {
	// Path is a directory, or an s3:// or gs:// URL, with no slash at its end.
	Path string
	// Credentials are the JSON of a Google credentials file, for a gs:// Path.
	Credentials Secret
}

func newExportOptions(TargetType) *ExportOptions { return &ExportOptions{} }

func (o *ExportOptions) fields() []field {
	return []field{
		into("path", &o.Path, parsed(parseExportPath)).required().
			means("A directory, or an `s3://`, `gs://` or `hdfs://` URL, for this target alone. It may be a folder in the lake, such as `exports`, " +
				"but none of the lake's own. A deployment refuses a directory"),
		into("credentials", &o.Credentials, readTargetSecret).otherwise("the file that `GOOGLE_APPLICATION_CREDENTIALS` names, or else gcloud's").
			means("For `gs://`: the JSON of a service account's key or of a user's login, or a reference to it. " +
				"A machine's own identity and federated ones are not used. A deployment needs the reference"),
	}
}

// parseExportPath repeats nothing that it refuses, since a URL may have a password.
func parseExportPath(text string) (string, error) {
	const remedy = "give a directory, s3://bucket/prefix, gs://bucket/prefix or hdfs://host:port/path"
	switch scheme, rest := cutScheme(text); {
	case text == "":
		return "", &Error{Cause: "the path is empty", Remedy: remedy}
	case scheme == "s3", scheme == "gs":
		if rest = strings.TrimRight(rest, "/"); !regexp.MustCompile(`^\w[\w.-]*(/|$)`).MatchString(rest) {
			return "", &Error{Cause: "the path does not name a valid bucket", Remedy: remedy}
		} else if !fs.ValidPath(rest) {
			return "", &Error{Cause: "the prefix has an empty, . or .. part", Remedy: "write it like " + scheme + "://bucket/raw/erp"}
		}
		return scheme + "://" + rest, nil
	case scheme == "hdfs":
		path, err := parseLake(text)
		return strings.TrimRight(path, "/"), err
	case scheme != "":
		return "", &Error{Cause: fmt.Sprintf("files cannot be written to a %s:// URL", scheme), Remedy: remedy}
	case strings.Contains(text, "://") || regexp.MustCompile(`(?i)^(arn:|(s3|gs|hdfs)(:|//))`).MatchString(text):
		return "", &Error{Cause: "the path looks like a mistyped URL", Remedy: remedy}
	case text == "~" || strings.HasPrefix(text, "~/"):
		return "", &Error{Cause: "only a shell expands ~", Remedy: "write ${HOME} in its place"}
	}
	return filepath.Clean(text), nil
}

func (o *ExportOptions) check(n node, lake string) error {
	if err := n.require("path"); err != nil {
		return err
	}
	if credentials, given := n.child("credentials"); given && !strings.HasPrefix(o.Path, "gs://") {
		return credentials.fault("only a gs:// path takes credentials", "remove the key; those for S3 come from the AWS configuration")
	}
	if path, _ := n.child("path"); lake != "" && (intrudes(o.Path, lake) || intrudes(lake, o.Path)) {
		return path.fault("the target's files would be among the lake's own tables or state", "give a path beside the lake, or its folder exports")
	}
	return nil
}

// intrudes reports whether one location is another, or lies in a folder that Freshet may write there.
func intrudes(inner, outer string) bool {
	rest, inside := strings.CutPrefix(folderOf(inner), folderOf(outer))
	first, _, _ := strings.Cut(strings.ToLower(rest), "/")
	// Every other table's name has two underscores in a row.
	own := []string{"", "_freshet", "_iceberg", "job_history", "data_quality_metrics", "data_quality_summary"}
	return inside && (slices.Contains(own, first) || strings.Contains(first, "__"))
}

// folderOf spells a location in full, with one slash at its end.
func folderOf(location string) string {
	if !strings.Contains(location, "://") {
		if absolute, err := filepath.Abs(location); err == nil {
			location = filepath.ToSlash(absolute)
		}
	}
	return strings.TrimRight(location, "/") + "/"
}

func (o *ExportOptions) deployable(n node) error {
	path, _ := n.child("path")
	switch {
	case !strings.Contains(o.Path, "://"):
		return path.fault("a deployment cannot write to a directory, since a function's disk does not last", "give s3://bucket/prefix or gs://bucket/prefix")
	case strings.HasPrefix(o.Path, "hdfs://"):
		return path.fault("a deployment cannot reach HDFS", "give s3://bucket/prefix or gs://bucket/prefix")
	case strings.HasPrefix(o.Path, "gs://") && !n.has("credentials"):
		return path.fault("a function has no Google credentials of its own", "store a credentials file, and add credentials: secretsmanager:NAME or ssm:/PATH")
	}
	return nil
}

func (o *ExportOptions) place() string { return "path, " + strings.TrimSuffix(folderOf(o.Path), "/") }

func (o *ExportOptions) secret() (string, Secret) { return "credentials", o.Credentials }
