"""`python -m gpuvar`, for an install whose scripts are not on the path."""

from gpuvar.cli import main

if __name__ == "__main__":
    main()
