package config_test

func init() {
	faulty["mcp"] = `
resources:
  neither: {type: mcp}                              #! needs a command
  both: {type: mcp, command: [a], url: "http://b"}  #! not both
  line: {type: mcp, command: npx server}            #! should be a list of words
  lost: {type: mcp, command: [a], credential: key}  #! name it with credential_env
  far: {type: mcp, url: "http://b", env: {A: b}}    #! applies only to a server with a command
  wide: {type: mcp, command: [a], readable: [.]}    #! would show the server this config file
  own: {type: mcp, command: [./own/a], writable: [./own]}  #! a bot could replace it
  docs:
    type: mcp
    command: [docs-mcp]
    tools:
      search: reed                                  #! did you mean "read"?
      open: {kinds: {file: pth}}                    #! did you mean "path"?
bots:
  ops:
    grants:
      - {tool: docs.not_known_offline, where: {filter.repo: x}}
      - dox.search                                  #! dox.search
`
}
