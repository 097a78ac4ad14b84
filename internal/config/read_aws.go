package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (a *AWS) fields() []field {
	return append([]field{
		into("stack", &a.Stack, matching(`[A-Za-z][A-Za-z0-9-]{0,127}`, "a stack's name", "use up to 128 letters, digits and -, and begin with a letter")).
			otherwise("`freshet`").means("The stack's name. Two configs in one account and region each need their own"),
		into("schedule", &a.Schedule, readSchedule).otherwise("`5m`").
			means("The time between captures, and between loads unless a target has its own: whole minutes, up to `8h`"),
		into("paused", &a.Paused, readBool).means("`true` [turns off](operating.md#pausing) every schedule and automatic snapshot, and keeps the alarms about missing runs quiet. The CLI ignores it"),
		into("alarm_email", &a.AlarmEmail, matching(`[^\s@,;<>]+@[^\s@,;<>]+`, "one email address", "write it like ops@example.com, and subscribe others to the topic")).
			means("An address to subscribe to the alarms' topic"),
		into("alarm_topic", &a.AlarmTopic, matching(`arn:[a-z-]+:sns:[a-z0-9-]+:\d{12}:[\w-]+`, "the ARN of a standard SNS topic", "write it like arn:aws:sns:us-east-1:123456789012:ops")).
			otherwise("a new one").means("An SNS topic's ARN"),
		into("existing_bucket", &a.ExistingBucket, readBool).means("Whether the lake's bucket exists already"),
		into("dynamodb_table", &a.DynamoDBTable, readDynamoDBTable).otherwise("a new one").
			means("The name or ARN of a table that exists, for the offsets' copy, stats and run history. The CLI uses only a table that is named here, and else files in the lake"),
		into("kms_key", &a.KMSKey, matching(`arn:[a-z-]+:kms:[a-z0-9-]+:\d{12}:key/[\w-]+`, "a KMS key's ARN", "a policy cannot name an alias, so give what `aws kms describe-key` prints as Arn")).
			otherwise("AWS's own keys").means("The ARN of a key for the lake and the table"),
		into("tags", &a.Tags, readTags).means("Names and values, for the resources that take them"),
		into("log_retention_days", &a.LogRetentionDays, readLogRetention).otherwise("`30`").means("One of the values that CloudWatch Logs offers"),
		choice("architecture", &a.Architecture, ARM64, AMD64).otherwise("`arm64`").means("The functions' processor"),
		section("maintain",
			into("schedule", &a.Maintain.Schedule, readSchedule).otherwise("`1h`").means("The time between runs of [maintain](lambda.md#maintain): whole minutes, up to `8h`"),
			number("memory_mb", &a.Maintain.MemoryMB, 512, 10_240).otherwise("`aws.memory_mb`").means("That function's memory. It gets at least 512 MB"),
			into("timeout", &a.Maintain.Timeout, readTimeout).otherwise("`aws.timeout`").means("That function's longest run"),
		).means("The function that compacts files and runs checks"),
	}, a.Defaults.fields()...)
}

// field is a source's or a target's own aws key.
func (f *Function) field() field {
	own := f.fields()
	for i := range own {
		own[i] = own[i].otherwise("the top-level one")
	}
	return section("aws", own...).named("Function").means("Its functions' own settings, which win over the top-level ones")
}

func (f *Function) fields() []field {
	return []field{
		number("memory_mb", &f.MemoryMB, 128, 10_240).otherwise("`1024`").means("A function's memory. Its CPU grows with it, to one core at 1,769"),
		into("timeout", &f.Timeout, readTimeout).otherwise("`15m`").means("A function's longest run, up to `15m`"),
		into("max_lag", &f.MaxLag, readDuration).otherwise("`30m`").means("The lag that raises the alarm"),
		number("max_retained_gb", &f.MaxRetainedGB, 1, 1_000_000).otherwise("`5`").means("The WAL that PostgreSQL may keep for the slot before the alarm"),
		into("vpc", &f.VPC, readVPC).shaped(either(keys("VPC", new(VPC).fields()), words("none"))).otherwise("`none`").
			means("The network that the functions join. A source's replaces the top-level one as a whole. A target or a Snowplow source takes only its own"),
	}
}

func matching(pattern, want, remedy string) func(node) (string, error) {
	return func(n node) (string, error) {
		text, err := readString(n)
		if err == nil && !regexp.MustCompile(`^(`+pattern+`)$`).MatchString(text) {
			return "", n.invalid(want, remedy)
		}
		return text, err
	}
}

// readSchedule stops at 8h because an alarm waits for three ticks, and can look back one day.
func readSchedule(n node) (time.Duration, error) {
	d, err := readDuration(n)
	if err == nil && (d%time.Minute != 0 || d > 8*time.Hour) {
		return 0, n.invalid("a whole number of minutes from 1m to 8h", "write it like 5m or 1h")
	}
	return d, err
}

func readTimeout(n node) (time.Duration, error) {
	d, err := readDuration(n)
	if err == nil && (d%time.Second != 0 || d > 15*time.Minute) {
		return 0, n.invalid("a whole number of seconds up to Lambda's limit of 15m", "write it like 90s or 10m")
	}
	return d, err
}

func readDynamoDBTable(n node) (string, error) {
	name, err := n.expanded(false)
	name = strings.TrimSpace(name)
	if err == nil && name != "" && !regexp.MustCompile(`^([\w.-]{3,255}|arn:[a-z-]+:dynamodb:[a-z0-9-]+:\d{12}:table/[\w.-]{3,255})$`).MatchString(name) {
		return "", n.invalid("a DynamoDB table's name or ARN", "use 3 to 255 letters, digits, _, - and .")
	}
	return name, err
}

func readLogRetention(n node) (int, error) {
	allowed := []int{1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653}
	text, err := readString(n)
	if err != nil {
		return 0, err
	}
	days, _ := strconv.Atoi(text) // Zero is not allowed either.
	if !slices.Contains(allowed, days) {
		return 0, n.invalid("a retention that CloudWatch Logs offers", "use one of: "+strings.Trim(fmt.Sprint(allowed), "[]"))
	}
	return days, nil
}

func readTags(n node) (map[string]string, error) {
	const (
		character = `[\pL\pN _.:/=+@-]`
		remedy    = "use letters, digits, spaces and _ . : / = + @ -"
	)
	entries, err := n.entries()
	if err != nil {
		return nil, err
	}
	tags := map[string]string{}
	for _, entry := range entries {
		if !regexp.MustCompile(`^`+character+`{1,128}$`).MatchString(entry.key) || strings.HasPrefix(strings.ToLower(entry.key), "aws:") {
			return nil, entry.fault("this cannot be a tag's name", remedy+", at most 128, and do not begin with aws:")
		}
		if tags[entry.key], err = matching(character+`{1,256}`, "a tag's value", remedy+", at most 256")(entry); err != nil {
			return nil, err
		}
	}
	return tags, nil
}
