# Copy to .github/workflows/. Set the repository variable REMORA_GIT_URL to where your copy of Remora lives.
name: remora
on: pull_request
permissions:
  contents: read
  pull-requests: write # Only for the comment.
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # The merge base must be in the clone.
          persist-credentials: false
      - run: pipx install "git+$REMORA_GIT_URL"
        env:
          REMORA_GIT_URL: ${{ vars.REMORA_GIT_URL }}
      - name: Summarise the branch
        run: |
          remora review --base "origin/$GITHUB_BASE_REF" --format markdown > "$RUNNER_TEMP/review.md"
          cat "$RUNNER_TEMP/review.md" >> "$GITHUB_STEP_SUMMARY"
      - name: Comment on the pull request
        # The token of a fork's pull request cannot write, and the comment must not hold up the check.
        if: github.event.pull_request.head.repo.full_name == github.repository
        continue-on-error: true
        run: gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/review.md" --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
      - run: remora check --base "origin/$GITHUB_BASE_REF" --format github
      # To run a role over the branch too. This runs the branch's own code, so give the job no secrets.
      # - run: remora trust && remora roles run documented-params --base "origin/$GITHUB_BASE_REF" --format github
