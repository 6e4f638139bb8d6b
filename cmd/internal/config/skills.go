package config

import (
	"path/filepath"
	"slices"

	"deputy/core/skill"
)

// skills reads a list of folders, each a skill or a folder of skills.
func (l *loader) skills(into *[]skill.Skill) func(*node) {
	return func(list *node) {
		for _, item := range list.items() {
			var dir string
			if value(l, &dir, filled)(item); dir == "" || l.PolicyOnly {
				continue
			}
			if !filepath.IsAbs(dir) {
				dir = filepath.Join(filepath.Dir(l.Path), dir)
			}
			dir, _ = filepath.Abs(dir) // Without a working folder, it is not found below.
			found, err := skill.Find(dir)
			if err != nil {
				l.fault(item.line, "skills: %s", l.conceal(err.Error()))
			}
			for _, s := range found {
				l.checkSkill(item.line, s, *into)
				*into = append(*into, s)
			}
		}
	}
}

func (l *loader) checkSkill(line int, s skill.Skill, earlier []skill.Skill) {
	if slices.ContainsFunc(earlier, func(other skill.Skill) bool { return other.Name == s.Name }) {
		l.fault(line, "the bot has two skills called %s; remove or rename one", quote(s.Name))
	}
	if leadsThrough(l.Path, s.Dir) || leadsThrough(l.DataDir, s.Dir) {
		l.fault(line, "the skill %s would let the bot read this config file or Deputy's data; give it a folder of its own", quote(s.Name))
	}
	for name, r := range l.config.Resources {
		if r.mayChange(filepath.Join(s.Dir, skill.Main)) {
			l.fault(line, "the skill %s lies in the resource %s, through which a bot could rewrite its own instructions; move it", quote(s.Name), quote(name))
		}
	}
}
