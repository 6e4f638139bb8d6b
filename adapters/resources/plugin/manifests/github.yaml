base_url: https://api.github.com
headers: {Accept: application/vnd.github+json, X-GitHub-Api-Version: "2022-11-28"}

shared:
  repo: &repo {kind: name, description: owner/name, pattern: '^[\w.-]+/[\w.-]+$'}
  number: &number {type: integer, minimum: 1}
  state: &state {enum: [open, closed, all], optional: true}
  labels: &labels {type: array, items: {type: string}, optional: true}
  words: &words {description: Plain words that must all occur; no operators or qualifiers, maxLength: 200}
  ref: &ref {description: "Branch, tag or commit", optional: true}
  branch: &branch {kind: text, pattern: "^[^:]+$"}
  pages: &pages {type: link, param: [page, after]}
  issues: &issues [number, title, state, user.login, labels.name, comments, updated_at, pull_request.html_url]

tools:
  search_issues:
    description: Search a GitHub repository's issues or pull requests.
    effect: read
    args: {repo: *repo, query: *words, type: {enum: [issue, pr], default: issue}}
    path: /search/issues
    query: {q: "repo:{repo} is:{type} {query|words}", per_page: 20}
    paging: *pages
    items: items
    keep: *issues
  list_issues:
    description: List a GitHub repository's issues and pull requests, newest first; open ones by default.
    effect: read
    args: {repo: *repo, state: *state, labels: *labels, assignee: {optional: true}}
    path: /repos/{repo|path}/issues
    query: {state: "{state}", labels: "{labels|csv}", assignee: "{assignee}", per_page: 20}
    paging: *pages
    keep: *issues
  get_issue:
    description: Read a GitHub issue.
    effect: read
    args: {repo: *repo, number: *number}
    path: /repos/{repo|path}/issues/{number}
    keep: [number, title, state, body, user.login, labels.name, assignees.login, comments, created_at, html_url]
  list_comments:
    description: Read the comments on a GitHub issue or pull request.
    effect: read
    args: {repo: *repo, number: *number}
    path: /repos/{repo|path}/issues/{number}/comments
    paging: *pages
    keep: [user.login, body, created_at]
  create_issue:
    description: File a new GitHub issue.
    mute: true
    args: {repo: *repo, title: {}, body: {description: Markdown, optional: true}, labels: *labels}
    method: POST
    path: /repos/{repo|path}/issues
    body: {title: "{title}", body: "{body}", labels: "{labels}"}
    keep: [number, html_url]
  update_issue:
    description: Close, reopen, retitle, label or assign a GitHub issue. A list replaces the old one.
    idempotent: true
    mute: true
    args:
      repo: *repo
      number: *number
      state: {enum: [open, closed], kind: text, optional: true}
      title: {optional: true}
      labels: *labels
      assignees: *labels
    method: PATCH
    path: /repos/{repo|path}/issues/{number}
    body: {state: "{state}", title: "{title}", labels: "{labels}", assignees: "{assignees}"}
    keep: [number, state, html_url]
  comment:
    description: Comment on a GitHub issue or pull request.
    mute: true
    args: {repo: *repo, number: *number, body: {description: Markdown}}
    method: POST
    path: /repos/{repo|path}/issues/{number}/comments
    body: {body: "{body}"}
    keep: [html_url]

  list_pulls:
    description: List a GitHub repository's pull requests; open ones by default.
    effect: read
    args: {repo: *repo, state: *state}
    path: /repos/{repo|path}/pulls
    query: {state: "{state}", per_page: 20}
    paging: *pages
    keep: [number, title, state, draft, user.login, head.ref, base.ref, updated_at]
  get_pull:
    description: Read a GitHub pull request, with its head commit and whether it can be merged.
    effect: read
    args: {repo: *repo, number: *number}
    path: /repos/{repo|path}/pulls/{number}
    keep: [number, title, state, draft, body, user.login, head.ref, head.sha, base.ref, merged, mergeable_state, changed_files, html_url]
  pull_diff:
    description: Read the files that a GitHub pull request changes, with their diffs.
    effect: read
    args: {repo: *repo, number: *number}
    path: /repos/{repo|path}/pulls/{number}/files
    paging: *pages
    keep: [filename, status, patch]
  list_reviews:
    description: Read the reviews and approvals of a GitHub pull request.
    effect: read
    args: {repo: *repo, number: *number}
    path: /repos/{repo|path}/pulls/{number}/reviews
    paging: *pages
    keep: [user.login, state, body, submitted_at]
  list_review_comments:
    description: Read the comments on lines of a GitHub pull request.
    effect: read
    args: {repo: *repo, number: *number}
    path: /repos/{repo|path}/pulls/{number}/comments
    paging: *pages
    keep: [user.login, path, line, body]
  create_pull:
    description: Open a GitHub pull request from the branch head into the branch base.
    mute: true
    args: {repo: *repo, title: {}, head: *branch, base: *branch, body: {description: Markdown, optional: true}, draft: {type: boolean, optional: true}}
    method: POST
    path: /repos/{repo|path}/pulls
    body: {title: "{title}", head: "{head}", base: "{base}", body: "{body}", draft: "{draft}"}
    keep: [number, html_url]

  search_code:
    description: Find files by their content on a GitHub repository's default branch.
    effect: read
    args: {repo: *repo, query: *words}
    path: /search/code
    query: {q: "repo:{repo} {query|words}"}
    paging: *pages
    items: items
    keep: [path]
  list_files:
    description: List a folder of a GitHub repository.
    effect: read
    args: {repo: *repo, path: {kind: path, default: .}, ref: *ref}
    path: /repos/{repo|path}/contents/{path|path}
    query: {ref: "{ref}"}
    keep: [name, type, size]
  read_file:
    description: Read a text file in a GitHub repository.
    effect: read
    args: {repo: *repo, path: {kind: path}, ref: *ref}
    headers: {Accept: application/vnd.github.raw+json}
    path: /repos/{repo|path}/contents/{path|path}
    query: {ref: "{ref}"}
  list_commits:
    description: List the latest commits in a GitHub repository.
    effect: read
    args: {repo: *repo, ref: *ref}
    path: /repos/{repo|path}/commits
    query: {sha: "{ref}", per_page: 20}
    paging: *pages
    keep: [sha, commit.message, commit.author.name, commit.author.date]

  list_checks:
    description: Show the CI checks (GitHub Actions and apps) of a branch, tag or commit.
    effect: read
    args: {repo: *repo, ref: {}}
    path: /repos/{repo|path}/commits/{ref}/check-runs
    paging: *pages
    items: check_runs
    keep: [name, status, conclusion, output.title, html_url]
  list_statuses:
    description: Show the statuses that outside CI services have set on a GitHub branch, tag or commit.
    effect: read
    args: {repo: *repo, ref: {}}
    path: /repos/{repo|path}/commits/{ref}/status
    paging: *pages
    items: statuses
    keep: [context, state, description, target_url]
  list_runs:
    description: List the latest GitHub Actions workflow runs (CI builds).
    effect: read
    args: {repo: *repo, branch: {optional: true}, status: {enum: [failure, success, in_progress, queued], optional: true}}
    path: /repos/{repo|path}/actions/runs
    query: {branch: "{branch}", status: "{status}", per_page: 10}
    paging: *pages
    items: workflow_runs
    keep: [id, name, head_branch, head_sha, status, conclusion, created_at, html_url]
  list_jobs:
    description: Show the jobs and steps of a GitHub Actions run, to see which failed.
    effect: read
    args: {repo: *repo, run: *number}
    path: /repos/{repo|path}/actions/runs/{run}/jobs
    paging: *pages
    items: jobs
    keep: [name, status, conclusion, steps.name, steps.conclusion, html_url]
