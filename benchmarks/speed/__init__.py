"""The measurements in docs/performance.md: ./run bench"""
