"""Store finished fits in an SQLite file, so that a job can resume. It holds no pickle."""
