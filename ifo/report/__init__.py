"""What people read and watch: terminal summaries, pages and videos."""
