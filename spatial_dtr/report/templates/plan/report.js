// The plan's report.
"use strict";

const browser = new ZoneBrowser(one("#where"), readData("outlines"));
browser.show(readData("zone-data"));
browser.printTableIn(one("#all-zones"));
