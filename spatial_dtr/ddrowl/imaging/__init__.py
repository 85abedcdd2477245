"""From DICOM scans to a few columns that a treatment rule can use."""
