package rig

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/colinmarc/hdfs/v2"
)

// HDFSUser owns the directories that NewDirectory makes. It is no superuser.
const HDFSUser = "freshet"

const hdfsLogging = `log4j.rootLogger=WARN,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.SimpleLayout
`

// HDFS is a NameNode and one DataNode of Hadoop 2.7.
type HDFS struct {
	// Addr is the NameNode's.
	Addr string

	bin       string
	scratch   *scratch
	processes []*process
	superuser *hdfs.Client
}

// SharedHDFS is an HDFS for all the tests of a package.
func SharedHDFS() *Shared[*HDFS] { return share(newHDFS) }

func newHDFS() (h *HDFS, err error) {
	h = new(HDFS)
	if h.bin, err = ToolHadoop.Install(); err != nil {
		return nil, err
	}
	if h.scratch, err = newScratch(); err != nil {
		return nil, err
	}
	// The servers do not start without their web pages' directories, which the jars lack.
	for _, pages := range []string{"hdfs", "datanode", "static"} {
		err = errors.Join(err, os.MkdirAll(h.scratch.path("conf/webapps/"+pages), 0o755))
	}
	if err = errors.Join(err, os.WriteFile(h.scratch.path("conf/log4j.properties"), []byte(hdfsLogging), 0o644)); err == nil {
		err = onFreePort(h.start)
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

func (h *HDFS) start(port int) error {
	h.Addr = loopbackAddr(port)
	anyPort := loopbackAddr(0)
	site := HadoopSite(map[string]string{
		"fs.defaultFS": "hdfs://" + h.Addr, "hadoop.tmp.dir": h.scratch.path("data"), "dfs.webhdfs.enabled": "false",
		"dfs.namenode.http-address": anyPort, "dfs.datanode.address": anyPort, "dfs.datanode.ipc.address": anyPort, "dfs.datanode.http.address": anyPort,
		"dfs.datanode.hostname": loopback, "dfs.namenode.datanode.registration.ip-hostname-check": "false", "dfs.replication": "1",
		// Small blocks and pages of listings, so that tests cross their ends.
		"dfs.blocksize": "4194304", "dfs.ls.limit": "5",
	})
	const nameNode = "hdfs.server.namenode.NameNode"
	for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
		if err := os.WriteFile(h.scratch.path("conf/"+name), site, 0o644); err != nil {
			return err
		}
	}
	if err := run(h.java(nameNode, "-format", "-force")); err != nil {
		return err
	}
	p, err := serve(h.java(nameNode), h.scratch.path("namenode.log"), syscall.SIGKILL, func() (err error) {
		h.superuser, err = hdfs.NewClient(hdfs.ClientOptions{Addresses: []string{h.Addr}, User: "hdfs"})
		return err
	})
	if err != nil {
		return err
	}
	h.processes = append(h.processes, p)
	p, err = serve(h.java("hdfs.server.datanode.DataNode"), h.scratch.path("datanode.log"), syscall.SIGKILL, func() error {
		space, err := h.superuser.StatFs()
		if err == nil && space.Remaining == 0 {
			err = errors.New("no DataNode has reported")
		}
		return err
	})
	if err == nil {
		h.processes = append(h.processes, p)
	}
	return err
}

func (h *HDFS) java(class string, args ...string) *exec.Cmd {
	classPath := h.scratch.path("conf") + ":" + filepath.Join(h.bin, "..", "pyspark", "jars", "*")
	options := []string{"-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xverify:none", "-Djava.io.tmpdir=" + h.scratch.dir, "-cp", classPath, "org.apache.hadoop." + class}
	cmd := exec.Command(filepath.Join(h.bin, "java"), append(options, args...)...)
	cmd.Dir, cmd.Env = h.scratch.dir, []string{"PATH=" + os.Getenv("PATH"), "HADOOP_USER_NAME=hdfs"}
	return cmd
}

// HadoopSite returns the text of a file such as core-site.xml. The values are not escaped.
func HadoopSite(properties map[string]string) []byte {
	text := []byte("<configuration>\n")
	for name, value := range properties {
		text = fmt.Appendf(text, "<property><name>%s</name><value>%s</value></property>\n", name, value)
	}
	return append(text, "</configuration>\n"...)
}

// NewDirectory returns the path of an empty directory of HDFSUser's.
func (h *HDFS) NewDirectory(tb testing.TB) string {
	tb.Helper()
	dir := "/" + strings.ToLower(rand.Text())
	check(tb, h.superuser.Mkdir(dir, 0o755))
	check(tb, h.superuser.Chown(dir, HDFSUser, HDFSUser))
	return dir
}

// Shell runs `hdfs dfs`, Hadoop's own client, as the superuser.
func (h *HDFS) Shell(tb testing.TB, args ...string) {
	tb.Helper()
	check(tb, run(h.java("fs.FsShell", args...)))
}

// Close kills the servers and deletes their data.
func (h *HDFS) Close() error {
	if h.superuser != nil {
		_ = h.superuser.Close()
	}
	for _, p := range h.processes {
		p.kill()
	}
	return h.scratch.remove()
}
