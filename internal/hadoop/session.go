package hadoop

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/colinmarc/hdfs/v2"
)

// idleTime is how long a connection outlasts its last use. A store is never closed, and a new connection reads a renewed ticket.
const idleTime = 2 * time.Second

// Cluster connects when it is used. It is safe for concurrent use.
type Cluster struct {
	settings settings

	mutex    sync.Mutex
	client   *hdfs.Client
	defaults hdfs.ServerDefaults
	users    int
	idle     *time.Timer
}

// New reads Hadoop's configuration for a Location's Authority. It sends no request.
func New(authority string) (*Cluster, error) {
	s, err := loadSettings(authority)
	if err != nil {
		return nil, err
	}
	return &Cluster{settings: s}, nil
}

// acquire keeps the client open, and defaults as they are, until release.
func (c *Cluster) acquire() (*hdfs.Client, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.client == nil {
		if err := c.connect(); err != nil {
			// Not wrapped: a missing ticket must not pass for a missing file.
			return nil, errors.New(err.Error())
		}
	}
	c.users++
	return c.client, nil
}

func (c *Cluster) release() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.users--
	if c.idle == nil {
		c.idle = time.AfterFunc(idleTime, c.closeIfIdle)
	}
	c.idle.Reset(idleTime)
}

func (c *Cluster) closeIfIdle() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.users == 0 && c.client != nil {
		_ = c.client.Close()
		c.client = nil
	}
}

func (c *Cluster) connect() (err error) {
	options := c.settings.client
	remedy := "check that this is the NameNode's RPC address; for a name service or Kerberos, " + setConfDir
	if options.KerberosClient != nil {
		if options.KerberosClient, err = kerberosLogin(); err != nil {
			return err
		}
		remedy = "check the address and dfs.namenode.kerberos.principal, and with klist that the ticket has not expired"
	}
	client, err := hdfs.NewClient(options)
	if err == nil {
		// This proves the login, and fills a cache that the client does not guard against races.
		// A NameNode that takes the connection and does not answer fails one call, and the next goes to another.
		for range options.Addresses {
			if c.defaults, err = client.ServerDefaults(); err == nil {
				c.client = client
				return nil
			}
		}
		_ = client.Close()
	}
	return fmt.Errorf("connect to %s: %w: %s", strings.Join(options.Addresses, ", "), described(err), remedy)
}

// with makes one call.
func (c *Cluster) with(call func(*hdfs.Client) error) error {
	client, err := c.acquire()
	if err != nil {
		return err
	}
	defer c.release()
	return described(call(client))
}
