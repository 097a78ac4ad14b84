package hadoop

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	krb "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
)

// kerberosLogin takes the ticket that kinit left.
func kerberosLogin() (*krb.Client, error) {
	const remedy = "set KRB5CCNAME to FILE:/some/path and run kinit"
	name := cmp.Or(os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid()))
	file := strings.TrimPrefix(name, "FILE:")
	if kind, _, typed := strings.Cut(file, ":"); typed && !strings.Contains(kind, "/") {
		return nil, fmt.Errorf("the cluster uses Kerberos, and a ticket cache of type %s cannot be read: %s", kind, remedy)
	}
	cache, err := loadCache(file)
	if err != nil {
		return nil, fmt.Errorf("the cluster uses Kerberos, and there is no ticket: %w: %s", err, remedy)
	}
	realms, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return nil, fmt.Errorf("read the Kerberos configuration: %w: set KRB5_CONFIG to the path of a krb5.conf", err)
	}
	client, err := krb.NewFromCCache(cache, realms)
	if err != nil {
		return nil, fmt.Errorf("use the Kerberos ticket in %s: %w: run kinit again", file, err)
	}
	return client, nil
}

// loadCache survives a file that is cut short, on which the library panics.
func loadCache(file string) (cache *credentials.CCache, err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%s is no ticket cache", file)
		}
	}()
	return credentials.LoadCCache(file)
}
