package hadoop

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
)

const (
	defaultPort = "8020"
	dialTimeout = 10 * time.Second
	// callTimeout bounds each wait for a server, since the client takes no context.
	callTimeout = time.Minute

	setConfDir = "set HADOOP_CONF_DIR to the directory of the cluster's core-site.xml and hdfs-site.xml"
)

type settings struct {
	client hdfs.ClientOptions
	umask  fs.FileMode
}

func loadSettings(authority string) (settings, error) {
	conf, err := loadConf()
	if err != nil {
		return settings{}, fmt.Errorf("read Hadoop's configuration: %w", err)
	}
	s := settings{client: hdfs.ClientOptionsFromConf(conf)}
	if s.client.Addresses, err = nameNodes(conf, authority); err != nil {
		return settings{}, err
	}
	// The client leaves the umask to its caller.
	text := cmp.Or(conf["fs.permissions.umask-mode"], "022")
	umask, err := strconv.ParseUint(text, 8, 9)
	if err != nil {
		return settings{}, fmt.Errorf("fs.permissions.umask-mode is %q: write it in octal, such as 022", text)
	}
	s.umask = fs.FileMode(umask)
	if s.client.User = os.Getenv("HADOOP_USER_NAME"); s.client.User == "" && s.client.KerberosClient == nil {
		current, err := user.Current()
		if err != nil {
			return settings{}, fmt.Errorf("find the user's name: %w: set HADOOP_USER_NAME", err)
		}
		s.client.User = current.Username
	}
	dial := (&net.Dialer{Timeout: dialTimeout}).DialContext
	s.client.NamenodeDialFunc, s.client.DatanodeDialFunc = dial, dial
	s.client.NamenodeReadTimeout, s.client.NamenodeWriteTimeout = callTimeout, callTimeout
	return s, nil
}

// loadConf looks no further than a directory that is named, since the next could be another cluster's.
func loadConf() (conf hadoopconf.HadoopConf, err error) {
	if dir := os.Getenv("HADOOP_CONF_DIR"); dir != "" {
		conf, err = hadoopconf.Load(dir)
	} else {
		conf, err = hadoopconf.LoadFromEnvironment()
	}
	for name, value := range conf {
		conf[name] = strings.TrimSpace(value)
	}
	return conf, err
}

func nameNodes(conf hadoopconf.HadoopConf, authority string) ([]string, error) {
	if authority == "" {
		rest, isHDFS := strings.CutPrefix(cmp.Or(conf["fs.defaultFS"], conf["fs.default.name"]), Scheme)
		if authority, _, _ = strings.Cut(rest, "/"); !isHDFS || authority == "" {
			return nil, errors.New("the URL names no NameNode, and fs.defaultFS is no hdfs:// URL: write hdfs://host:port/path, or " + setConfDir)
		}
	}
	addresses := []string{authority}
	if slices.Contains(strings.Fields(strings.ReplaceAll(conf["dfs.nameservices"], ",", " ")), authority) {
		if addresses = conf.NamenodesForNameservice(authority); addresses == nil {
			return nil, fmt.Errorf("the name service %s has no NameNodes: give dfs.ha.namenodes.%[1]s and each one's dfs.namenode.rpc-address in hdfs-site.xml", authority)
		}
	}
	for i, address := range addresses {
		if strings.Contains(address, "${") {
			return nil, fmt.Errorf("the NameNode's address %s has a variable: write its value in Hadoop's configuration", address)
		}
		if _, _, err := net.SplitHostPort(address); err != nil {
			addresses[i] = address + ":" + defaultPort
		}
	}
	return addresses, nil
}
