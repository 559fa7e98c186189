"""Disks that fail, fill up and lose power under the real binary."""
