"""The ASAS-SN pipeline (Jayasinghe et al. 2019): its features, forests, types and amplitudes."""
