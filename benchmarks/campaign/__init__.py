"""The fault campaign: real workers and a real Redis under seeded faults. docs/campaign.md has the method."""
