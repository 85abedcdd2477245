"""GeoTIFFs as records: files -> layers -> their periods and units -> a value for each zone."""

from spatial_dtr.inputs.publishers.rasters.records import raster_records

__all__ = ["raster_records"]
