"""Mail: the replies on their way out, the place up to which the mailbox is read, and alerts to the team."""
