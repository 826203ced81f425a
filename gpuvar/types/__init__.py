"""From a group to a VSX type: the rules of Jayasinghe et al. (2019), and what they measure."""
