package config

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

const password = "hunter2"

func TestSecretIsNeverPrinted(t *testing.T) {
	source := fullConfig().Sources[0]
	secret := source.URL.Password
	wantEqual(t, secret.Reveal(), password)
	wantEqual(t, Secret{}.Reveal(), "")

	var out bytes.Buffer
	private := struct{ source Source }{*source}
	for _, value := range []any{secret, &secret, source.URL, source, private} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%x", "%d", "%p", "%w"} {
			fmt.Fprintf(&out, verb+"\n", value)
		}
		if err := json.NewEncoder(&out).Encode(value); err != nil {
			t.Fatal(err)
		}
		slog.New(slog.NewTextHandler(&out, nil)).Info("text", "value", value)
		slog.New(slog.NewJSONHandler(&out, nil)).Info("JSON", "value", value)
	}
	out.WriteString(secret.String() + secret.GoString())
	for line := range strings.Lines(out.String()) {
		if strings.Contains(line, password) || strings.Contains(line, hex.EncodeToString([]byte(password))) {
			t.Errorf("the password shows in %s", line)
		}
	}
}

func TestErrorsNeverShowASecret(t *testing.T) {
	const url = "mysql://u:hunter2@h/d"
	t.Setenv("FRESHET_TEST_PW", password)
	errs := map[string]error{}
	for _, config := range []string{
		url,
		"lake: " + url,
		"lake: s3://key:hunter2@bucket",
		"sources: " + url,
		"sources: {" + url + "}",
		"sources:\n  " + url + ":\n    mode: cdc",
		withSource("url: mysql://u:hunter2"),
		withSource("url: mysql://u:hunter2/d"),
		withSource("url: mysql://u:hunter2%@h/d"),
		withSource("url: mysql://u:hunter2@h:x/d"),
		withSource("url: mysql://u:1?hunter2"),
		withSource("url: mysql://u:a${hunter2}@h/d"),
		withSource("url: mysql://h/d?password=a@hunter2"),
		withSource("url: u:hunter2@h://d"),
		withSource("url: oracle://u:hunter2@h/d"),
		withKeys("password: hunter2", "tables: [a"),
		withKeys("password: hunter2", "password: hunter2"),
		withKeys("password: *hunter2"),
		withKeys("password: &hunter2"),
		withKeys("password: !hunter2 x"),
		withKeys("password: |hunter2"),
		withKeys("password: @hunter2"),
		withKeys("password: a: hunter2"),
		withKeys("password: [hunter2]"),
		withKeys("password: {hunter2, hunter2}"),
		withKeys(`password: "hunter2`),
		withKeys("password: a${hunter2"),
		withKeys("password: ssm:hunter2"),
		withKeys("passwd: hunter2"),
		withKeys("password hunter2"),
		withKeys("mode: cdc", "  password:hunter2"),
		withKeys("mode: cdc", "  hash_key = hunter2"),
		withKeys("mode: ${FRESHET_TEST_PW}"),
		withKeys("window: " + url),
		withKeys("tables: " + url + "["),
		withKeys("snapshot: " + url),
		"sources: {a: {password:hunter2}}",
		"sources: {a: {hash_key: a,hunter2}}",
	} {
		_, errs[config] = Parse([]byte(config), "f")
	}
	_, errs["swapped arguments"] = FromURL("./lake", url)
	_, errs["URL as the lake"] = FromURL(url, url)
	_, errs["URL as a source id"] = fullConfig().Source(url)
	for input, err := range errs {
		if err == nil || strings.Contains(err.Error(), password) {
			t.Errorf("%s\ngave: %v", input, err)
		}
	}
}
