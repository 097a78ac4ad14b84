package config

import (
	"strings"
	"testing"
)

func TestHDFSIsTakenOrRefusedWithItsCause(t *testing.T) {
	const source = "\nsources: {erp: {url: 'mysql://cdc@db/shop', password: iam}}\n"
	c, err := Parse([]byte("lake: HDFS://nn:8020/data/lake/"+source+"targets: {raw: {type: ndjson, path: 'hdfs:///raw/'}}"), "freshet.yaml")
	if err != nil || c.Lake != "hdfs://nn:8020/data/lake" || c.Targets[0].Export.Path != "hdfs:///raw" {
		t.Fatalf("got %+v, %v", c, err)
	}
	for text, cause := range map[string]string{
		"lake: hdfs://nn" + source:                                                                  "names no directory",
		"lake: hdfs:/data" + source:                                                                 "mistyped URL",
		"lake: hdfs://me:hunter2@nn/data" + source:                                                  "HADOOP_USER_NAME",
		"lake: hdfs://nn/data" + source:                                                             "cannot reach HDFS",
		"lake: hdfs://nn/data" + source + "targets: {t: {type: glue, database: ods}}":               "on S3",
		"lake: hdfs://nn/data" + source + "targets: {t: {type: iceberg, database: ods}}":            "on S3",
		"lake: hdfs://nn/data" + source + "targets: {t: {type: ndjson, path: 'hdfs://nn/data'}}":    "among the lake's own",
		"lake: s3://acme/ods" + source + "targets: {t: {type: envelope, path: 'hdfs://nn/events'}}": "cannot reach HDFS",
	} {
		_, _, err := ParseForDeployment([]byte(text), "freshet.yaml")
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", text, err, cause)
		}
	}
}
