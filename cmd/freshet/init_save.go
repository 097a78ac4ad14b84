package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/freshet-cdc/freshet/internal/config"
)

const schemaFile = "freshet.schema.json"

// maySaveConfig says why saveConfig would refuse, so that a command can tell before it does any work.
func (a *app) maySaveConfig(cmd *cobra.Command, force bool) error {
	if a.configPath == "" || strings.Contains(a.configPath, "://") {
		return misuse(cmd, "a config is written only to this machine; give --config a path, and upload the file later")
	}
	if _, err := os.Lstat(a.configPath); err == nil && !force {
		return misuse(cmd, a.configPath+" exists; name another file with --config, or replace it with --force")
	}
	return nil
}

// saveConfig writes the config that --config names, and beside it the JSON Schema that its first line points editors to.
func (a *app) saveConfig(cmd *cobra.Command, yaml []byte, force bool) error {
	if err := a.maySaveConfig(cmd, force); err != nil {
		return err
	}
	directory := filepath.Dir(a.configPath)
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return fmt.Errorf("write the config: %w", err)
	}
	if err := saveFile(a.configPath, append([]byte("# yaml-language-server: $schema="+schemaFile+"\n"), yaml...), force); err != nil {
		return fmt.Errorf("write the config: %w", err)
	}
	// Another config in the directory may have brought one.
	if err := saveFile(filepath.Join(directory, schemaFile), config.Schema(), force); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("write the config's schema: %w", err)
	}
	return nil
}

// saveFile fails with fs.ErrExist unless it may replace.
func saveFile(path string, data []byte, replace bool) error {
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if replace {
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
