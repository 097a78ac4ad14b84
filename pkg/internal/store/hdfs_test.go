package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-cdc/freshet/internal/rig"
)

// useHadoopConf keeps this machine's own Hadoop settings out of a test.
func useHadoopConf(t *testing.T, properties map[string]string) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "hdfs-site.xml"), rig.HadoopSite(properties), 0o644))
	t.Setenv("HADOOP_CONF_DIR", dir)
	t.Setenv("HADOOP_USER_NAME", rig.HDFSUser)
}

// newHDFSLake returns an empty location under FRESHET_TEST_HDFS, or else on the rig's server.
func newHDFSLake(t *testing.T) string {
	t.Helper()
	if base := os.Getenv("FRESHET_TEST_HDFS"); base != "" {
		location := strings.TrimSuffix(base, "/") + "/freshet-test-" + rand.Text()
		s := open(t, location).(*hdfsStore)
		t.Cleanup(func() { must(t, s.files.RemoveAll(s.root.Path)) })
		return location
	}
	useHadoopConf(t, nil)
	server := hdfsServer.Get(t)
	return "hdfs://" + server.Addr + server.NewDirectory(t) + "/new/lake"
}

func TestContractOnHDFS(t *testing.T) {
	for name, rule := range Rules() {
		t.Run(name, func(t *testing.T) {
			location := newHDFSLake(t)
			rule(t, open(t, location), open(t, location))
		})
	}
}

// behaviour does what the store relies on, and what it must beware of, and tells how each step ended.
func behaviour(t *testing.T, h *hdfsStore) (steps []string) {
	files, p := h.files, h.path
	note := func(step string, err error) {
		steps = append(steps, fmt.Sprintf("%s: failed %t, missing %t", step, err != nil, errors.Is(err, fs.ErrNotExist)))
	}
	write := func(name, body string) error {
		file, err := files.Create(p(name))
		if err != nil {
			return err
		}
		_, err = io.WriteString(file, body)
		return errors.Join(err, file.Close())
	}
	note("create without a parent", write("a/f", "short"))
	note("make directories", files.MkdirAll(p("a")))
	note("create", errors.Join(write("a/f", "short"), write("g", "much longer")))
	note("create again", write("g", ""))
	note("rename into a missing directory", files.Rename(p("g"), p("b/g")))
	note("rename a file onto a directory", files.Rename(p("g"), p("a")))
	note("rename a directory", files.Rename(p("a"), p("b")))
	note("rename out of its old name", files.Rename(p("a/f"), p("g")))
	note("remove a full directory", files.Remove(p("b")))

	reader, err := files.Open(p("b/f"))
	must(t, err)
	defer reader.Close()
	moved, err := files.Stat(p("g"))
	must(t, err)
	note("rename onto a file", files.Rename(p("g"), p("b/f")))
	mixture := make([]byte, reader.Info().Size)
	_, err = io.ReadFull(reader, mixture)
	note("read a replaced file as "+string(mixture), err)
	now, err := files.Stat(p("b/f"))
	note(fmt.Sprint("the id has moved ", now.ID == moved.ID && now.ID != reader.Info().ID), err)

	unclosed, err := files.Create(p("b/open"))
	must(t, err)
	_, err = files.Stat(p("b/open"))
	note("see an open file", err)
	note("remove a tree with an open file", files.RemoveAll(p("b")))
	note(fmt.Sprint("closing it fails ", unclosed.Close() != nil), nil)
	_, err = files.List(p("b"))
	note("list a missing directory", err)
	return steps
}

func TestStandInAgreesWithHDFS(t *testing.T) {
	want, got := behaviour(t, open(t, newHDFSLake(t)).(*hdfsStore)), behaviour(t, newNameNode().store(nil))
	if !slices.Equal(got, want) {
		t.Errorf("the stand-in:\n%s\nHDFS:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// deadAddress is a port of this test's, at which nothing is served.
func deadAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestWaysToNameACluster(t *testing.T) {
	server := hdfsServer.Get(t)
	dir := server.NewDirectory(t)
	useHadoopConf(t, map[string]string{
		"fs.defaultFS": "\n  hdfs://prod\n", "dfs.nameservices": "other, prod", "dfs.ha.namenodes.prod": "a,b",
		// The client tries them in the order of their addresses.
		"dfs.namenode.rpc-address.prod.a": deadAddress(t), "dfs.namenode.rpc-address.prod.b": strings.Replace(server.Addr, "127.0.0.1", "localhost", 1),
	})
	create(t, open(t, "hdfs://"+server.Addr+dir), "job.json", "{} and more")
	for _, cluster := range []string{"hdfs://" + server.Addr, "HDFS://prod", "hdfs://"} {
		if body, err := ReadFile(t.Context(), cluster+dir+"/job.json", 2); err != nil || string(body) != "{}" {
			t.Errorf("%s: got %q, %v", cluster, body, err)
		}
		_, err := ReadFile(t.Context(), cluster+dir+"/other.json", 2)
		wantError(t, err, ErrNotFound)
	}
}

func TestHDFSNamesWhatIsWrong(t *testing.T) {
	server := hdfsServer.Get(t)
	private := "hdfs://" + server.Addr + server.NewDirectory(t) + "/private"
	useHadoopConf(t, map[string]string{"fs.permissions.umask-mode": "077"})
	create(t, open(t, private), "a/k", "x")
	t.Setenv("HADOOP_USER_NAME", "stranger")
	for _, err := range everyCall(t.Context(), open(t, private), "a/k") {
		wantFailure(t, err, private, "HADOOP_USER_NAME")
	}
	_, err := open(t, private).List(t.Context(), "a/", 0)
	wantFailure(t, err, "permission denied")

	for _, err := range everyCall(t.Context(), open(t, "hdfs://"+deadAddress(t)+"/lake"), "k") {
		wantFailure(t, err, "RPC address")
	}

	useHadoopConf(t, map[string]string{"hadoop.security.authentication": "kerberos"})
	damaged := filepath.Join(t.TempDir(), "cache")
	must(t, os.WriteFile(damaged, []byte{5}, 0o600))
	for cache, phrase := range map[string]string{"KEYRING:persistent:1": "type KEYRING", "FILE:" + damaged + "-not": "no ticket", damaged: "no ticket cache"} {
		t.Setenv("KRB5CCNAME", cache)
		_, _, err := open(t, private).Get(t.Context(), "a/k")
		wantFailure(t, err, phrase, "kinit")
	}
}

func TestBadHadoopSettingsAreRefused(t *testing.T) {
	for phrase, properties := range map[string]map[string]string{
		"HADOOP_CONF_DIR":             nil,
		"fs.defaultFS is no hdfs://":  {"fs.defaultFS": "s3a://bucket"},
		"dfs.ha.namenodes.prod":       {"fs.defaultFS": "hdfs://prod", "dfs.nameservices": "prod"},
		"has a variable":              {"fs.defaultFS": "hdfs://${master}:8020"},
		"in octal":                    {"fs.defaultFS": "hdfs://prod", "fs.permissions.umask-mode": "u=rwx"},
		"read Hadoop's configuration": {"unclosed": "<"},
	} {
		useHadoopConf(t, properties)
		_, err := Open(t.Context(), "hdfs:///lake")
		wantFailure(t, err, phrase)
	}
}
