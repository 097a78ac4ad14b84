package config_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/freshet-cdc/freshet/internal/config"
)

func TestBigQueryTargets(t *testing.T) {
	c, err := parseTargets("./lake", "plain: {type: bigquery, project: acme-data}",
		"full: {type: bigquery, project: 'example.com:data', prefix: Raw_1, location: asia-northeast3, credentials: 'secretsmanager:prod/bq',"+
			" endpoint: 'https://bigquery.example/', stream_retention: 7d, loads_per_day: 20000}")
	if err != nil {
		t.Fatal(err)
	}
	want := config.BigQueryOptions{Project: "acme-data", Prefix: "bronze", Location: "US", StreamRetention: 48 * time.Hour, LoadsPerDay: 90_000}
	if got := *c.Targets[0].BigQuery; got != want {
		t.Errorf("got %+v", got)
	}
	want = config.BigQueryOptions{
		Project: "example.com:data", Prefix: "Raw_1", Location: "asia-northeast3", Credentials: c.Targets[1].Secret(),
		Endpoint: "https://bigquery.example", StreamRetention: 7 * 24 * time.Hour, LoadsPerDay: 20_000,
	}
	if vault, name := want.Credentials.Reference(); *c.Targets[1].BigQuery != want || vault != config.SecretsManager || name != "prod/bq" {
		t.Errorf("got %+v, with the secret %s", *c.Targets[1].BigQuery, name)
	}
}

func TestBigQueryFaults(t *testing.T) {
	for keys, want := range map[string]string{
		"prefix: raw":                                     "has no project",
		"project: 'a`.b'":                                 "a project's id",
		"project: p, prefix: 'a-b'":                       "a dataset's name",
		"project: p, location: 'us east'":                 "a BigQuery location",
		"project: p, endpoint: bigquery.example":          "a scheme and a host",
		"project: p, endpoint: 'https://bq.example/v2'":   "a scheme and a host",
		"project: p, endpoint: 'http://bigquery.example'": "in the clear",
		"project: p, stream_retention: 2":                 "a positive duration",
		"project: p, loads_per_day: 100001":               "from 100 to 100000",
		"project: p, credentials: iam":                    "only RDS takes iam",
		"project: p}\n  b: {type: bigquery, project: p":   "the same BigQuery datasets",
	} {
		_, err := parseTargets("./lake", "a: {type: bigquery, "+keys+"}")
		if _, ok := errors.AsType[*config.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestADeployedBigQueryTargetNeedsCredentials(t *testing.T) {
	const text = "lake: s3://lake\nsources: {erp: {url: 'mysql://cdc@db/shop', password: iam}}\ntargets:\n  bq: {type: bigquery, project: p"
	if _, _, err := config.ParseForDeployment([]byte(text+"}"), "freshet.yaml"); err == nil || !strings.Contains(err.Error(), "no Google credentials") {
		t.Errorf("got %v", err)
	}
	if _, _, err := config.ParseForDeployment([]byte(text+", credentials: 'ssm:/bq'}"), "freshet.yaml"); err != nil {
		t.Error(err)
	}
}
