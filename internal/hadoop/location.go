// Package hadoop reaches an HDFS cluster, with the settings that Hadoop's own tools would use.
package hadoop

import (
	"errors"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Scheme begins the URL of a place in HDFS.
const Scheme = "hdfs://"

// Location is a place in a cluster.
type Location struct {
	// Authority is a host, a host and port, a name service, or empty for fs.defaultFS.
	Authority string
	// Path is absolute and clean.
	Path string
}

// ParseLocation reads what follows the Scheme. Its errors repeat none of that, since it could hold a password.
func ParseLocation(rest string) (Location, error) {
	authority, path, _ := strings.Cut(rest, "/")
	path = strings.TrimRight(path, "/")
	parts := regexp.MustCompile(`^(?:(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::(\d+))?)?$`).FindStringSubmatch(authority)
	switch {
	case strings.Contains(authority, "@"):
		return Location{}, errors.New("an HDFS URL takes no user, who comes from HADOOP_USER_NAME or Kerberos")
	case strings.Contains(authority, ","):
		return Location{}, errors.New("an HDFS URL takes one NameNode, or a name service that stands for several")
	case parts == nil || !isPort(parts[1]):
		return Location{}, errors.New("the HDFS URL does not name a valid host and port")
	case rest == "":
		return Location{}, errors.New("the HDFS URL has neither a host nor a path")
	case path != "" && (path == "." || !fs.ValidPath(path)):
		return Location{}, errors.New("the HDFS path has an empty, . or .. part")
	case strings.Contains(path, ":") || strings.ContainsFunc(path, unicode.IsControl):
		return Location{}, errors.New("an HDFS path cannot hold a colon or a control character")
	}
	return Location{Authority: authority, Path: "/" + path}, nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return text == "" || (err == nil && port > 0)
}

func (l Location) String() string { return Scheme + l.Authority + l.Path }
