<product><generalAnnotation>
<productInformation><rangeSamplingRate>6.4e7</rangeSamplingRate><radarFrequency>5.4e9</radarFrequency><azimuthSteeringRate>1.6</azimuthSteeringRate></productInformation>
<orbitList><orbit><time>2015-03-01T06:00:20</time><velocity><x>0</x><y>0</y><z>7600</z></velocity></orbit></orbitList>
<azimuthFmRateList><azimuthFmRate><azimuthTime>2015-03-01T06:00:20</azimuthTime><t0>5e-3</t0><c0>-2300</c0><c1>4e5</c1><c2>-8e7</c2></azimuthFmRate></azimuthFmRateList>
</generalAnnotation>
<imageAnnotation><imageInformation><slantRangeTime>5e-3</slantRangeTime><azimuthTimeInterval>2e-3</azimuthTimeInterval></imageInformation></imageAnnotation>
<dopplerCentroid><dcEstimateList><dcEstimate><azimuthTime>2015-03-01T06:00:20</azimuthTime><t0>5e-3</t0><dataDcPolynomial>10 2e3 -3e6</dataDcPolynomial></dcEstimate></dcEstimateList></dopplerCentroid>
<swathTiming><linesPerBurst>6</linesPerBurst><samplesPerBurst>4</samplesPerBurst><burstList>
<burst><azimuthTime>2015-03-01T06:00:20.25</azimuthTime><azimuthAnxTime>900</azimuthAnxTime><firstValidSample>-1 1 1 0 0 -1</firstValidSample><lastValidSample>-1 3 3 2 2 -1</lastValidSample></burst>
</burstList></swathTiming></product>
