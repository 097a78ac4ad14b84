package warehouses

import (
	"bytes"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/freshet-cdc/freshet/internal/rig"
	"github.com/freshet-cdc/freshet/test/internal/drive"
)

func TestSnowplowsNewContextsBecomeSnowflakeColumns(t *testing.T) {
	t.Parallel()
	p, sdk := toSnowflake(t, drive.Bare(t)), rig.NewSnowplow(t)
	p.Write("freshet.yaml", "lake: s3://"+p.bucket+"/ods\nsources: {web: {url: 'snowplow+s3://"+p.bucket+"/archive'}}\ntargets: {snow: "+p.target("freshet")+"}\n")
	archive := func(folder string, lines ...string) {
		for _, name := range []string{"part-0.gz", "_SUCCESS"} {
			body := bytes.NewReader(rig.SnowplowFile(t, name, lines...))
			_, err := moto.Get(t).S3().PutObject(t.Context(), &s3.PutObjectInput{Bucket: &p.bucket, Key: new("archive/" + folder + "/" + name), Body: body})
			drive.Must(t, err)
			lines = nil
		}
		p.Run(0, "sync")
	}
	const events = "web_atomic__events"
	archive("run=2024-04-01-05-00-00", sdk.Line("1", "collector_tstamp", "2024-04-01 04:30:00.123"))
	archive("run=2024-04-02-05-00-00", sdk.Line("2", "collector_tstamp", "2024-04-02 04:30:00.000",
		"contexts", rig.SnowplowContexts(rig.SnowplowEntity("com.acme/user/jsonschema/1-0-0", `{"id":9007199254740993}`))))
	drive.Equal(t, "the events", p.query("event_id, collector_tstamp, contexts_com_acme_user_1", events).Sorted(),
		`"1" "2024-04-01 04:30:00.123" NULL`+"\n"+`"2" "2024-04-02 04:30:00" "[{\"id\":9007199254740993}]"`)
	drive.Contains(t, p.schema.Query("DESCRIBE TABLE "+p.schema.Name+"."+events).String(), `"CONTEXTS_COM_ACME_USER_1" "VARCHAR(`)
}
