"""What was broken on purpose since a release, because users gain by it.

Each key is a finding of these tests, as they print it. Its value is a phrase of the upgrade step in
CHANGELOG.md.
"""

BREAKS = {}


def unplanned(findings):
    return [finding for finding in findings if finding not in BREAKS]
