"""The SCL-90 symptom checklist. Its answers are health data: no error here quotes them."""
