"""The ASAS-SN classifier (Jayasinghe et al. 2019)."""
