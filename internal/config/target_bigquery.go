package config

import (
	"net"
	"net/url"
	"strings"
	"time"
)

// BigQueryOptions are those of a bigquery target.
type BigQueryOptions struct {
	// Prefix begins the names of the datasets, which are in Project and Location.
	Project, Prefix, Location string
	// Credentials are the JSON of a Google credentials file.
	Credentials Secret
	// Endpoint is the API's scheme and host, or empty for Google's own.
	Endpoint string
	// StreamRetention is the least time that the stream layer keeps a row.
	StreamRetention time.Duration
	// LoadsPerDay is how many of the project's load jobs its tables share.
	LoadsPerDay int
}

func newBigQueryOptions() *BigQueryOptions {
	return &BigQueryOptions{Prefix: "bronze", Location: "US", StreamRetention: 48 * time.Hour, LoadsPerDay: 90_000}
}

func (o *BigQueryOptions) fields() []field {
	return []field{
		into("project", &o.Project, matching(`([a-z0-9.-]+:)?[a-z][a-z0-9-]*`, "a project's id", "write the id, as in acme-data-123, and not the name or the number")).
			required().means("The id of the project that has the datasets and runs the jobs. It needs billing: a sandbox is refused"),
		into("prefix", &o.Prefix, matching(`[A-Za-z0-9]\w{0,199}`, "the start of a dataset's name", "use up to 200 ASCII letters, digits and _, with no _ first")).
			means("The start of the datasets' names"),
		into("location", &o.Location, matching(`[A-Za-z][A-Za-z0-9-]*`, "a BigQuery location", "write it like US, EU or asia-northeast3")).
			means("Where the datasets are created. Those that exist must be there"),
		into("credentials", &o.Credentials, readTargetSecret).otherwise("[this machine's](bigquery.md)").
			means("The JSON of a service account's key, or [a reference](configuration.md#secrets) to it"),
		into("endpoint", &o.Endpoint, readBigQueryEndpoint).otherwise("Google's").
			means("The API's scheme and host, for a regional or private endpoint. Plain HTTP only on this machine"),
		into("stream_retention", &o.StreamRetention, readDuration).means("The least time that the stream keeps a row, from when it was loaded"),
		number("loads_per_day", &o.LoadsPerDay, 100, 100_000).
			means("The load jobs that the target's tables [share](bigquery.md#quotas). Lower it if others load into the project too"),
	}
}

func (*BigQueryOptions) check(n node, _ string) error { return n.require("project") }

func (*BigQueryOptions) deployable(n node) error {
	if !n.has("credentials") {
		return n.fault("a function has no Google credentials of its own", `store a service account's key, and add "credentials: secretsmanager:NAME"`)
	}
	return nil
}

func (o *BigQueryOptions) place() string {
	return "BigQuery datasets, " + o.Prefix + "_* in " + o.Project
}

func (o *BigQueryOptions) secret() (string, Secret) { return "credentials", o.Credentials }

// readBigQueryEndpoint takes plain HTTP only on this machine, since every request carries a token.
func readBigQueryEndpoint(n node) (string, error) {
	text, err := readString(n)
	if err != nil {
		return "", err
	}
	text = strings.TrimSuffix(text, "/")
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || text != u.Scheme+"://"+u.Host {
		return "", n.fault("expected a scheme and a host, and nothing else", "write it like https://bigquery.europe-west3.rep.googleapis.com")
	}
	if local := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback(); u.Scheme != "https" && (u.Scheme != "http" || !local) {
		return "", n.fault("the login's token would be sent in the clear", "use https://")
	}
	return text, nil
}
