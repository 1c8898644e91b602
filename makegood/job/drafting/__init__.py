"""The models that write and judge a message, and their prompts."""
