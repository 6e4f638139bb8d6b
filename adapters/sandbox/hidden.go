package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
)

// cover returns the mounts that lie over hidden paths, wherever a bind would show them.
func cover(hidden []string, binds []Bind) (args []string) {
	for _, path := range hidden {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		for _, bind := range binds {
			below, err := filepath.Rel(resolve(bind.From), resolve(path))
			if err != nil || !filepath.IsLocal(below) {
				continue
			}
			if inside := filepath.Join(cmp.Or(bind.To, bind.From), below); info.IsDir() {
				args = append(args, "--size", "4096", "--tmpfs", inside)
			} else {
				args = append(args, "--ro-bind", os.DevNull, inside)
			}
		}
	}
	return args
}

func resolve(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
