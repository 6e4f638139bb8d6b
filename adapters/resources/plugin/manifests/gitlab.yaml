base_url: https://gitlab.com/api/v4

shared:
  # The slash keeps out a project's number, which would be a second name for it.
  repo: &repo {kind: name, description: "The project's path, group/name", pattern: '^[\w.-]+(/[\w.-]+)+$'}
  number: &number {type: integer, minimum: 1}
  labels: &labels {type: array, items: {type: string}, optional: true}
  search: &search {description: Words in the title or description, optional: true}
  ref: &ref {description: "Branch, tag or commit", optional: true}
  # GitLab runs a line such as /merge or /move other/project as a command.
  text: &text {description: Markdown; no line may start with a /command, not: {pattern: '(^|\n)\s*/[^ \n/]+( |\n|$)'}}
  pages: &pages {type: link, param: [page, cursor, page_token]}
  note: &note [author.username, body, created_at, position.new_path, position.new_line]

tools:
  search_issues:
    description: Search or list a GitLab project's issues, newest first.
    effect: read
    args: {repo: *repo, query: *search, state: {enum: [opened, closed], optional: true}, labels: *labels}
    path: /projects/{repo}/issues
    query: {search: "{query}", state: "{state}", labels: "{labels|csv}"}
    paging: *pages
    keep: [iid, title, state, author.username, labels, updated_at]
  get_issue:
    description: Read a GitLab issue by its number (iid).
    effect: read
    args: {repo: *repo, number: *number}
    path: /projects/{repo}/issues/{number}
    keep: [iid, title, state, description, author.username, labels, assignees.username, created_at, web_url]
  list_comments:
    description: Read the comments on a GitLab issue or merge request, oldest first.
    effect: read
    args: {repo: *repo, type: {enum: [issues, merge_requests]}, number: *number}
    path: /projects/{repo}/{type}/{number}/notes
    query: {sort: asc}
    paging: *pages
    keep: *note
  comment:
    description: Comment on a GitLab issue or merge request.
    mute: true
    args: {repo: *repo, type: {enum: [issues, merge_requests]}, number: *number, body: *text}
    method: POST
    path: /projects/{repo}/{type}/{number}/notes
    body: {body: "{body}"}
    keep: [id]
  create_issue:
    description: File a new GitLab issue.
    mute: true
    args: {repo: *repo, title: {}, body: {<<: *text, optional: true}, labels: *labels}
    method: POST
    path: /projects/{repo}/issues
    body: {title: "{title}", description: "{body}", labels: "{labels|csv}"}
    keep: [iid, web_url]
  update_issue:
    description: Close, reopen, retitle or label a GitLab issue.
    idempotent: true
    mute: true
    args: {repo: *repo, number: *number, state: {enum: [close, reopen], kind: text, optional: true}, title: {optional: true}, add_labels: *labels}
    method: PUT
    path: /projects/{repo}/issues/{number}
    body: {state_event: "{state}", title: "{title}", add_labels: "{add_labels|csv}"}
    keep: [iid, state, web_url]

  search_merge_requests:
    description: Search or list a GitLab project's merge requests, newest first.
    effect: read
    args: {repo: *repo, query: *search, state: {enum: [opened, closed, merged], optional: true}}
    path: /projects/{repo}/merge_requests
    query: {search: "{query}", state: "{state}"}
    paging: *pages
    keep: [iid, title, state, draft, author.username, source_branch, target_branch, updated_at]
  get_merge_request:
    description: Read a GitLab merge request, with its pipeline and whether it can be merged.
    effect: read
    args: {repo: *repo, number: *number}
    path: /projects/{repo}/merge_requests/{number}
    keep: [iid, title, state, draft, description, author.username, source_branch, target_branch, sha, detailed_merge_status, head_pipeline.id, head_pipeline.status, web_url]
  merge_request_diff:
    description: Read the files that a GitLab merge request changes, with their diffs.
    effect: read
    args: {repo: *repo, number: *number}
    path: /projects/{repo}/merge_requests/{number}/diffs
    paging: *pages
    keep: [new_path, deleted_file, diff]
  create_merge_request:
    description: Open a GitLab merge request from the branch source into the branch target.
    mute: true
    args: {repo: *repo, title: {}, source: {kind: text}, target: {kind: text}, body: {<<: *text, optional: true}}
    method: POST
    path: /projects/{repo}/merge_requests
    body: {title: "{title}", source_branch: "{source}", target_branch: "{target}", description: "{body}"}
    keep: [iid, web_url]

  search_code:
    description: Find files by their content in a GitLab project.
    effect: read
    args: {repo: *repo, query: {}, ref: *ref}
    path: /projects/{repo}/-/search
    query: {scope: blobs, search: "{query}", ref: "{ref}"}
    paging: *pages
    keep: [path, startline, data]
  list_files:
    description: List a folder of a GitLab project; the top one by default.
    effect: read
    args: {repo: *repo, path: {kind: path, optional: true}, ref: *ref}
    path: /projects/{repo}/repository/tree
    query: {path: "{path}", ref: "{ref}", per_page: 100}
    paging: *pages
    keep: [name, type]
  read_file:
    description: Read a text file in a GitLab project.
    effect: read
    args: {repo: *repo, path: {kind: path}, ref: *ref}
    path: /projects/{repo}/repository/files/{path}/raw
    query: {ref: "{ref}"}
  list_commits:
    description: List the latest commits in a GitLab project.
    effect: read
    args: {repo: *repo, ref: *ref}
    path: /projects/{repo}/repository/commits
    query: {ref_name: "{ref}"}
    paging: *pages
    keep: [short_id, title, author_name, committed_date]

  list_pipelines:
    description: List the latest GitLab CI pipelines (builds) and their status.
    effect: read
    args: {repo: *repo, branch: {optional: true}, status: {enum: [failed, success, running, pending], optional: true}}
    path: /projects/{repo}/pipelines
    query: {ref: "{branch}", status: "{status}", per_page: 10}
    paging: *pages
    keep: [id, ref, sha, status, created_at, web_url]
  list_jobs:
    description: Show the jobs of a GitLab CI pipeline, to see which failed.
    effect: read
    args: {repo: *repo, pipeline: *number}
    path: /projects/{repo}/pipelines/{pipeline}/jobs
    paging: *pages
    keep: [id, name, stage, status, failure_reason]
  job_log:
    description: Read the log of a GitLab CI job.
    effect: read
    args: {repo: *repo, job: *number}
    path: /projects/{repo}/jobs/{job}/trace
