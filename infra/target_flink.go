package infra

import (
	"slices"
	"strings"

	"github.com/freshet-cdc/freshet/internal/config"
)

// flinkGrants cannot delete in the job's directories, which hold the earlier job's files too.
func flinkGrants(o *config.FlinkOptions) []grant {
	const replace = "s3:GetObject s3:PutObject"
	return slices.Concat(
		folderGrants(o.Path, manage, "_freshet/staged/*"),
		folderGrants(o.Path, "s3:PutObject s3:AbortMultipartUpload", pattern(o.Prefix)+"_*")[1:],
		fileGrants(o.OffsetFile, replace),
		folderGrants(o.StatusPath, replace, "dt=*"),
	)
}

// takeOverGrants let a source's first run find where the earlier job left off.
func takeOverGrants(source *config.Source, o *config.FlinkOptions) []grant {
	if o.OffsetFile == "" || o.TakeOver == config.TakeOverNever {
		return nil
	}
	grants := fileGrants(o.OffsetFile, "s3:GetObject")
	if source.URL.Scheme == config.MySQL {
		grants = append(grants, folderGrants(o.Path, "s3:GetObject", pattern(o.Prefix)+"_*")...)
	}
	return grants
}

func fileGrants(url, actions string) []grant {
	slash := strings.LastIndexByte(url, '/') + 1
	return folderGrants(url[:slash], actions, pattern(url[slash:]))
}
